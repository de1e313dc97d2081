// Uses what one compiler has built in and another lacks. The test compiles it
// with and without its includes.
#ifdef WITH_INCLUDES
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_bf16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_complex.h>
#include <cstdint>
#include <cfloat>
#include <climits>
#include <cassert>
#include <stdio.h>
#endif
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

constexpr int twice(int n) { return 2 * n; }
static_assert(sizeof(std::int8_t) == 1 && sizeof(uint64_t) == 8 && INT_MAX == INT32_MAX, "");
static_assert(std::numeric_limits<float>::max() == FLT_MAX && std::numeric_limits<long long>::is_signed, "");
static_assert(std::is_same<std::conditional<true, int, float>::type, int>::value, "");

extern "C" __global__ void grid_sum(const uint32_t* in, size_t n, int64_t* partial, int64_t* total) {
  extern __shared__ int64_t sums[];
  sums[threadIdx.x] = 0;
  for (size_t i = hipBlockIdx_x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sums[threadIdx.x] += in[i];
  __syncthreads();
  if (threadIdx.x == 0) {
    for (unsigned i = 1; i < blockDim.x; i++) sums[0] += sums[i];
    partial[blockIdx.x] = sums[0];
  }
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0 && threadIdx.x == 0)
    for (unsigned i = 0; i < gridDim.x; i++) *total += partial[i];
}

extern "C" __global__ void mixed(__half* h, float* f, float4* v, hipFloatComplex* z, __hip_bfloat16* b) {
  assert(f != NULL && offsetof(float2, y) == 4);
  float x = __half2float(h[0]) + __shfl_down(f[0], 1) + __shfl_xor_sync(0xffffffff, f[1], 2);
  __syncwarp();
  if (__any(x > 0) && __all_sync(0xffffffff, x < INFINITY)) printf("%u %llu\n", __lane_id(), __ballot(x != NAN));
  f[twice(threadIdx.x)] = std::max(std::sqrt(std::move(x)), static_cast<float>(M_PI));
  b[0] = __float2bfloat16(x) * b[1];
  v[0] = v[1] + v[2];
  z[0] = hipCmulf(z[1], make_hipFloatComplex(v->x, v->w));
}
