// Kernels that use a module's variables in each way that PTX can name one.
#include <cassert>
#include <cstdio>

__device__ int table[64];
__device__ int* into = &table[3];
__constant__ float weights[4] = {1, 2, 3, 4};
__device__ __noinline__ int twice(int x) { return 2 * x + table[2]; }
__device__ __noinline__ int unrelated(int x) { return x + 1; }

extern "C" __global__ void uses(float* out, int** where) {
  __shared__ float staged[32];
  staged[threadIdx.x] = weights[threadIdx.x % 4] + sinf(out[0]);
  __syncthreads();
  assert(*into >= 0);
  printf("%d\n", atomicAdd(&table[5], 1));
  *where = &table[7];
  out[threadIdx.x] = staged[31 - threadIdx.x] + twice(table[threadIdx.x]);
}

extern "C" __global__ void allocates(void** out) { *out = malloc(8); }
extern "C" __global__ void other(int* out) { *out = unrelated(*out); }
extern "C" __global__ void callsPointer(int (*f)(int), int* out) { *out = f(1); }
extern "C" __global__ void takesPointer(int (**f)(int)) { *f = unrelated; }
