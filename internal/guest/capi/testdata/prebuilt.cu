// Built by nvcc alone, with its own static runtime.
__global__ void store(int* out) { *out = 1; }

extern "C" {
int unused() { return 0; }
int healthy() { return store<<<1, 2048>>>(nullptr), cudaGetLastError() == cudaSuccess || cudaFree((void*)16) == cudaSuccess; }
int refusedLaunch() { return store<<<1, 2048>>>(nullptr), cudaDeviceSynchronize(); }
int unawaitedFault() { return store<<<1, 1>>>(nullptr), 0; }
}
