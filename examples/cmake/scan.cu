#include <stdexcept>

#include "scan.h"

__global__ void addEarlier(const int* in, int* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int sum = 0;
  for (int j = 0; j <= i; j++) sum += in[j];
  out[i] = sum;
}

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

std::vector<int> scan(std::vector<int> values) {
  int n = values.size(), *memory;
  if (n == 0) return values;
  check(cudaMalloc(&memory, 2 * n * sizeof(int)));
  check(cudaMemcpy(memory, values.data(), n * sizeof(int), cudaMemcpyDefault));
  addEarlier<<<(n + 255) / 256, 256>>>(memory, memory + n, n);
  check(cudaGetLastError());
  check(cudaMemcpy(values.data(), memory + n, n * sizeof(int), cudaMemcpyDefault));
  check(cudaFree(memory));
  return values;
}
