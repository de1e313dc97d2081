#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>

__device__ int index1d() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T> __global__ void saxpy(int n, T a, const T* x, T* y) {
  if (int i = index1d(); i < n) y[i] += a * x[i];
}

template <class T> __global__ void store(int n, T value, T* out) {
  if (int i = index1d(); i < n) out[i] = value;
}

static __global__ void hidden(int* out) { *out = 7; }

struct Pair { int count; float scale; };
__global__ void product(Pair pair, const float* optional, float* out) {
  *out = pair.count * pair.scale + (optional ? *optional : 0);
}

__device__ int calls;
__global__ void count(int* out) { *out = ++calls; }

namespace tuning {
__constant__ float scale;
__constant__ float table[4];
}
__global__ void lookUp(float* out) { out[threadIdx.x] = tuning::scale * tuning::table[threadIdx.x]; }

// It reads far out of bounds if its buffer is not restored between launches.
__global__ void once(int* state) { *state = state[(long long)*state << 36] + 1; }

__global__ void pastTheEnd(int n, float* out) { out[n] = 1; }

// Sums in the order that is worst for rounding, as simple kernels do.
template <class T, class Sum> __global__ void matmul(int n, int k, const T* a, const T* b, T* c) {
  int i = index1d();
  if (i >= n * n) return;
  Sum sum = 0;
  for (int j = 0; j < k; j++) sum += Sum(a[i / n * k + j]) * Sum(b[j * n + i % n]);
  c[i] = T(sum);
}
