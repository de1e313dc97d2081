#include "offset.h"
__device__ float weight = 1;
template <class T> __global__ void scale(const T* x, T* y, int n) {
  if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] * weight * FACTOR + OFFSET;
}
