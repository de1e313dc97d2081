// IEEE half precision.
#pragma once
#pragma GCC system_header

#include "narrow_rounding.h"

#define __One __half
#define __Two __half2
#define __OneRaw __half_raw
#define __TwoRaw __half2_raw
#define __Format __hiploader::HalfFormat
#ifdef __HIPLOADER_HAS_FLOAT16
#define __Native _Float16
#endif
#define __NAME(before, after) before##half##after
#include "narrow.inc"

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;

__HIPLOADER_FUNCTION __half2 __half2half2(__half x) { return {x, x}; }

// Older compilers have no such type.
#ifndef __HIPLOADER_HAS_FLOAT16
#define _Float16 __half
__HIPLOADER_FLOAT16_MATH
#endif

__HIPLOADER_FUNCTION float amd_mixed_dot(__half2 a, __half2 b, float sum, bool saturate) {
  sum += float(a.x) * float(b.x) + float(a.y) * float(b.y);
  return saturate ? __saturatef(sum) : sum;
}

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
