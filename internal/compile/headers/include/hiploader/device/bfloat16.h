// Bfloat16: the upper half of a float.
#pragma once
#pragma GCC system_header

#include "half.h"

#define __One __nv_bfloat16
#define __Two __nv_bfloat162
#define __OneRaw __nv_bfloat16_raw
#define __TwoRaw __nv_bfloat162_raw
#define __Format __hiploader::Bfloat16Format
#define __NAME(before, after) before##bfloat16##after
#include "narrow.inc"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

__HIPLOADER_FUNCTION __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 x) { return {x, x}; }

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
