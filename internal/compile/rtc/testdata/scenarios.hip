// One kernel of each kind that programs hand to hiprtc.

extern "C" __global__ void add(float* out, const float* a, const float* b) { out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x]; }
extern "C" __global__ void sub(float* out, const float* a, const float* b) { out[threadIdx.x] = a[threadIdx.x] - b[threadIdx.x]; }
extern "C" __global__ void mul(float* out, const float* a, const float* b) { out[threadIdx.x] = a[threadIdx.x] * b[threadIdx.x]; }

extern "C" __global__ void answer(int* out) { *out = 42; }

// The bits say whether ptrdiff_t is long, and whether it is long long.
extern "C" __global__ void ptrdiff_kind(unsigned* out, int shift) {
  using __hip_internal::is_same;
  *out = (is_same<ptrdiff_t, long>::value | is_same<ptrdiff_t, long long>::value << 1) << shift;
}

__device__ int V1;
static __global__ void f1(int* out) { *out = 10 + V1; }

namespace N1 {
namespace N2 {
__constant__ int V2;
__global__ void f2(int* out) { *out = 20 + V2; }
}  // namespace N2
}  // namespace N1

template <class T> __global__ void f3(int* out) { *out = sizeof(T); }

__global__ void strided_add(float* out, const float* a, const float* b, size_t n) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = a[i] + b[i];
}

// Every parameter but the first is preceded by padding, or followed by it.
struct Pair { double wide; int narrow; };
extern "C" __global__ void padded(unsigned char c, int* out, int i, Pair pair, unsigned short s) {
  out[0] = c, out[1] = i, out[2] = pair.narrow, out[3] = s;
}
