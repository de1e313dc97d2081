#include <hip/hip_runtime.h>

#include "shared.h"

__constant__ int answer = 42;
static __global__ void same_name(int* out) { *out = answer; }

__device__ int rotated_rank() {
  __shared__ int ranks[4];
  ranks[threadIdx.x] = threadIdx.x;
  __syncthreads();
  return ranks[(threadIdx.x + 1) % 4];
}

void launch_the_other(int* out) { hipLaunchKernelGGL(same_name, 1, 1, 0, 0, out); }
