// Bfloat16, which hiprtc 6 lacks. Arithmetic is done in float and rounded back.
#pragma once

#ifndef _HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_

struct __hip_bfloat16 {
  hip_bfloat16 __value;

  __hip_bfloat16() = default;
  __device__ __hip_bfloat16(float x) : __value(x) {}
  __device__ operator float() const { return __value; }
};

struct alignas(4) __hip_bfloat162 {
  __hip_bfloat16 x, y;
};

__device__ inline __hip_bfloat16 __float2bfloat16(float x) { return x; }
__device__ inline float __bfloat162float(__hip_bfloat16 x) { return x; }
__device__ inline unsigned short __bfloat16_as_ushort(__hip_bfloat16 x) { return x.__value.data; }
__device__ inline __hip_bfloat16 __ushort_as_bfloat16(unsigned short bits) { return __uint_as_float(bits * 0x10000u); }
__device__ inline __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 x) { return {x, x}; }
__device__ inline __hip_bfloat162 __halves2bfloat162(__hip_bfloat16 x, __hip_bfloat16 y) { return {x, y}; }
__device__ inline __hip_bfloat162 __float22bfloat162_rn(float2 v) { return {v.x, v.y}; }
__device__ inline float2 __bfloat1622float2(__hip_bfloat162 v) { return make_float2(v.x, v.y); }
__device__ inline float __low2float(__hip_bfloat162 v) { return v.x; }
__device__ inline float __high2float(__hip_bfloat162 v) { return v.y; }

#define __HIPLOADER_ARITHMETIC(op, name)                                                                           \
  __device__ inline __hip_bfloat16 name(__hip_bfloat16 a, __hip_bfloat16 b) { return float(a) op float(b); }       \
  __device__ inline __hip_bfloat162 name##2(__hip_bfloat162 a, __hip_bfloat162 b) {                                \
    return {name(a.x, b.x), name(a.y, b.y)};                                                                       \
  }                                                                                                                \
  __device__ inline __hip_bfloat16 operator op(__hip_bfloat16 a, __hip_bfloat16 b) { return name(a, b); }          \
  __device__ inline __hip_bfloat162 operator op(__hip_bfloat162 a, __hip_bfloat162 b) { return name##2(a, b); }    \
  __device__ inline __hip_bfloat16& operator op##=(__hip_bfloat16& a, __hip_bfloat16 b) { return a = name(a, b); }
__HIPLOADER_ARITHMETIC(+, __hadd)
__HIPLOADER_ARITHMETIC(-, __hsub)
__HIPLOADER_ARITHMETIC(*, __hmul)
__HIPLOADER_ARITHMETIC(/, __hdiv)
#undef __HIPLOADER_ARITHMETIC

__device__ inline __hip_bfloat16 __hfma(__hip_bfloat16 a, __hip_bfloat16 b, __hip_bfloat16 c) { return fmaf(a, b, c); }
__device__ inline __hip_bfloat162 __hfma2(__hip_bfloat162 a, __hip_bfloat162 b, __hip_bfloat162 c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

#endif
