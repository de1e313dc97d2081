#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include <climits>

#include "expect.h"

__device__ __half h(float x) { return __float2half(opaque(x)); }
__device__ __hip_bfloat16 b(float x) { return __float2bfloat16(opaque(x)); }

__global__ void half_conversions(Report* report) {
  EXPECT(float(h(2049)), 2048);
  EXPECT(float(h(2051)), 2052);
  EXPECT(float(h(65519)), 65504);
  EXPECT(float(h(65520)), INFINITY);
  EXPECT(float(h(0x1p-25f)), 0);
  EXPECT(float(h(0x1.01p-25f)), 0x1p-24f);
  EXPECT(float(__float2half_rz(opaque(1e6f))), 65504);
  EXPECT(float(__float2half_ru(opaque(2048.5f))), 2050);
  EXPECT(float(__float2half_rd(opaque(-1e-20f))), -0x1p-24f);
  EXPECT(float(__float2half_ru(opaque(-1e-20f))), -0.0);
  EXPECT(__half_as_ushort(h(-2)), 0xc000);
  EXPECT(__half2int_rz(h(-2.5)), -2);
#ifndef __AMDGCN__
  EXPECT(__half_as_ushort(h(NAN)), 0x7fff);
  EXPECT(float(__double2half(opaque(2049 + 1e-9))), 2050);
  EXPECT(float(__int2half_rz(opaque(4099))), 4096);
  EXPECT(float(__ll2half_rd(opaque(LLONG_MAX))), 65504);
  EXPECT(__half2int_rn(h(3.5)), 4);
  EXPECT(__half2short_rn(h(40000)), SHRT_MAX);
  EXPECT(__half2uint_rd(h(-1)), 0);
  EXPECT(int(h(INFINITY)), INT_MAX);
  EXPECT(int(h(NAN)), 0);
#endif
}

__global__ void half_arithmetic(Report* report) {
  EXPECT(float(h(2048) + h(1) + h(1)), 2048);
  EXPECT(float(h(1) / h(3)), 0x1.554p-2f);
  EXPECT(float(__hfma(h(1 + 0x1p-10f), h(1 - 0x1p-10f), h(-1))), -0x1p-20f);
  EXPECT(float(__hfma(h(683), h(3), h(0x1p-24f))), 2050);
  EXPECT(float(__hadd_sat(h(0.75), h(0.75))), 1);
  EXPECT(float(__hmax(h(NAN), h(-3))), -3);
  EXPECT(float(hsqrt(h(9))), 3);
  EXPECT(float(hrint(h(2.5))), 2);
  EXPECT_TRUE(h(1) < h(2) && h(0) == h(-0.f) && __hisnan(h(NAN)) && !__hlt(h(NAN), h(1)));
#ifndef __AMDGCN__
  EXPECT_TRUE(__hltu(h(NAN), h(1)) && !__hne(h(NAN), h(1)) && h(NAN) != h(NAN) && __hisnan(__hmax_nan(h(NAN), h(1))));
  EXPECT(__hisinf(h(-INFINITY)), -1);
  EXPECT(float(__hfma_relu(h(2), h(-2), h(1))), 0);
#endif
}

__global__ void half_pairs(Report* report) {
  const __half2 pair = __halves2half2(h(1), h(2)), other = __floats2half2_rn(3, 2);
  EXPECT(alignof(__half2), 4);
  EXPECT(__low2float(pair * other + pair), 4);
  EXPECT(__high2float(__lowhigh2highlow(pair)), 1);
  EXPECT(__half22float2(__hsub2(pair, other)).x, -2);
  EXPECT(__high2float(__heq2(pair, other)), 1);
  EXPECT_TRUE(__hble2(pair, other) && !__hblt2(pair, other));
#ifndef __AMDGCN__
  EXPECT(__heq2_mask(pair, other), 0xffff0000);
  EXPECT(__low2float(__hcmadd(pair, other, pair)), 0);
  EXPECT(float(__shfl_sync(0xffffffff, h(rank() % 32), 5, 32)), 5);

  __shared__ __half total;
  if (rank() == 0) total = 0.f;
  __syncthreads();
  atomicAdd(&total, h(0.5));
  __syncthreads();
  EXPECT(float(total), blockDim.x * blockDim.y / 2);
#endif
}

__global__ void bfloat16s(Report* report) {
  EXPECT(float(b(257)), 256);
  EXPECT(float(b(259)), 260);
  EXPECT(float(b(3.4e38f)), INFINITY);
  EXPECT(float(b(256) + b(1)), 256);
  EXPECT(float(b(3) * b(-5)), -15);
  EXPECT(__high2float(__hadd2(__bfloat162bfloat162(b(1)), __halves2bfloat162(b(2), b(3)))), 4);
#ifndef __AMDGCN__
  EXPECT(float(__float2bfloat16_rz(opaque(259.f))), 258);
  EXPECT(float(__float2bfloat16_rd(opaque(-256.5f))), -258);
  EXPECT(float(__int2bfloat16_rn(opaque((257 << 22) + 1))), 258 << 22);
  EXPECT(float(__hfma(b(7), b(37), b(-0x1p-100f))), 258);
  EXPECT(__bfloat162int_rn(b(1e30f)), INT_MAX);
#endif
}
