// Half of the threads wait at one barrier and half at another. A GPU may hang
// or go on with wrong data; the CPU device reports it.
extern "C" __global__ void split(int* out) {
  if (threadIdx.x % 2 == 0) {
    __syncthreads();
    out[threadIdx.x] = 1;
  } else {
    out[threadIdx.x] = 2;
    __syncthreads();
  }
}
