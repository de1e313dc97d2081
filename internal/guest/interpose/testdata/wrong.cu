// Bugs in programs that allocate their own memory. Each function would return 1 without checks, or crash the context.
#include <cassert>
#include <vector>

__global__ void pairs(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + in[i + 1];
}
__global__ void poke(float* out, long at) { out[at] = 1; }
__global__ void reverse(float* data) {
  __shared__ float staged[256];
  staged[threadIdx.x] = threadIdx.x;
  data[threadIdx.x] = staged[255 - threadIdx.x];
}

static float* zeros(int count) {
  float* p = nullptr;
  cudaMalloc(&p, count * sizeof *p);
  cudaMemset(p, 0, count * sizeof *p);
  return p;
}

extern "C" int readPast() { return pairs<<<4, 256>>>(zeros(1000), zeros(1000), 1000), 1; }
extern "C" int writePast() { return poke<<<1, 1>>>(zeros(1000), 1000), 1; }
extern "C" int writeFar() { return poke<<<1, 1>>>(zeros(1000), 1 << 18), 1; }
extern "C" int race() { return reverse<<<1, 256>>>(zeros(256)), 1; }

extern "C" int useFreed() {
  float* p = zeros(1000);
  cudaFree(p);
  return poke<<<1, 1>>>(p, 3), 1;
}

extern "C" int useHost() {
  std::vector<float> host(8);
  poke<<<1, 1>>>(host.data(), 3);
  return cudaDeviceSynchronize(), 1;
}

extern "C" int pastManaged() {
  float* p;
  cudaMallocManaged(&p, 4000);
  return poke<<<1, 1>>>(p, 1000), 1;
}

extern "C" int readUnwritten() {
  float *in, *out = zeros(1), sum = 1;
  cudaMalloc(&in, 8);
  pairs<<<1, 1>>>(in, out, 1);
  cudaMemcpy(&sum, out, sizeof sum, cudaMemcpyDeviceToHost);
  return sum == 0;
}

extern "C" int leakAndFail() {
  float *p = zeros(1000), host[1001];
  return cudaMemcpy(host, p, sizeof host, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue;
}
