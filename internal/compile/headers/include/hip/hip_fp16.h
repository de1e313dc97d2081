#pragma once
#include <cuda_fp16.h>

#define HIPRT_ZERO_FP16 CUDART_ZERO_FP16
#define HIPRT_NEG_ZERO_FP16 CUDART_NEG_ZERO_FP16
#define HIPRT_ONE_FP16 CUDART_ONE_FP16
#define HIPRT_MIN_DENORM_FP16 CUDART_MIN_DENORM_FP16
#define HIPRT_MAX_NORMAL_FP16 CUDART_MAX_NORMAL_FP16
#define HIPRT_INF_FP16 CUDART_INF_FP16
#define HIPRT_NAN_FP16 CUDART_NAN_FP16

// AMD's own.
template <int = 0> __device__ inline __half2 __hisinf2(__half2 x) { return __floats2half2_rn(__hisinf(x.x) != 0, __hisinf(x.y) != 0); }
template <int = 0> __device__ inline __half __clamp_01(__half x) { return __hadd_sat(x, __float2half(0)); }
