// The benchmark's kernels. Both sides load the same compiled code.

// Each folds its arguments into x, so that a lost or misplaced launch shows.
#define FOLD(name, factor)                                                \
  extern "C" __global__ void name(unsigned* x, unsigned by) {             \
    if (blockIdx.x == 0 && threadIdx.x == 0) *x = *x * factor + by + gridDim.x + blockDim.x; \
  }
FOLD(fold0, 3)
FOLD(fold1, 5)
FOLD(fold2, 7)
FOLD(fold3, 9)

extern "C" __global__ void vector_add(float* c, const float* a, const float* b, size_t n) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) c[i] = a[i] + b[i];
}

extern "C" __global__ void dawdle(float* a, float* b, float* c, long long ticks) {
  for (long long start = clock64(); clock64() - start < ticks;) {}
  *c = *a + *b;
}

__device__ unsigned setting;
