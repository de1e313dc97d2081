// Each check is a bit of the result, which is 0 if all pass.
#include "shared.h"

#include <cstdio>
#include <vector>

namespace ns {
template <class T, int N = 1> __global__ void put(T* out, T value) { *out = value * N; }
}
static __global__ void same_name(int* out) { *out = 1; }
__global__ void overloaded(int* out, double x) { *out = x * 2; }
__global__ void overloaded(int* out, const char*, int x = 6) { *out = x; }
template <class F> __global__ void apply(int* out, F f) { *out = f(threadIdx.x); }
template <int N> struct Count { static constexpr int value = N; };
struct Holder { void (*kernel)(int*); };
template <class T> int operator<<(Holder, T) { return 7; }

#ifdef __CUDA_ARCH__
__device__ int only_on_device() { return 20; }
#endif
__host__ __device__ int where() {
#ifdef __CUDA_ARCH__
  return 1;
#else
  return 2;
#endif
}
__global__ void by_architecture(int* out) {
#if __CUDA_ARCH__ >= 600
  *out = only_on_device() + where();
#endif
}

__global__ void across_sources(int* out) { atomicAdd(out, rotated_rank()); }

extern "C" int check() {
  int *out, failures = 0, count = 0;
  cudaMallocManaged(&out, sizeof *out);
  auto expect = [&](int want) {
    if (cudaDeviceSynchronize() != cudaSuccess || *out != want) failures |= 1 << count;
    count++;
    *out = 0;
  };
  ns::put<<<1, 1>>>(out, 3);
  expect(3);
  ::ns::put<int, Count<2>::value><<<dim3(1, 1), 1, 0, 0>>>(out, 3);
  expect(6);
  if (out) overloaded << <1, 1 >> > (out, 2); else same_name<<<1, 1>>>(out);
  expect(4);
  overloaded<<<1,
               1>>>(out, nullptr);
  expect(6);
  std::vector<Holder> holders{{same_name}};
  holders[0].kernel<<<1, 4 >> 2>>>(out);
  expect(1);
  (*holders.front().kernel)<<<1, 1>>>(out);
  expect(1);
  const int offset = operator<<<int>(holders[0], 0);
  apply<<<1, 1>>>(out, [=] __device__(int i) { return i + offset; });
  expect(7);
  by_architecture<<<1, 1>>>(out);
  expect(21);
  *out = where();
  expect(2);
  across_sources<<<1, 4>>>(out);
  expect(6);
  launch_the_other(out);
  expect(plain_c());
  printf("%.0s", "k<<<1, 1>>>() __global__" R"x(" __shared__ )x");
  cudaFree(out);
  return failures;
}
