#pragma once
#include <cuda_bf16.h>
#include <hip/hip_fp16.h>

typedef __nv_bfloat16 __hip_bfloat16;
typedef __nv_bfloat162 __hip_bfloat162;
typedef __nv_bfloat16_raw __hip_bfloat16_raw;
typedef __nv_bfloat162_raw __hip_bfloat162_raw;

#define HIPRT_ZERO_BF16 CUDART_ZERO_BF16
#define HIPRT_NEG_ZERO_BF16 CUDART_NEG_ZERO_BF16
#define HIPRT_ONE_BF16 CUDART_ONE_BF16
#define HIPRT_MIN_DENORM_BF16 CUDART_MIN_DENORM_BF16
#define HIPRT_MAX_NORMAL_BF16 CUDART_MAX_NORMAL_BF16
#define HIPRT_INF_BF16 CUDART_INF_BF16
#define HIPRT_NAN_BF16 CUDART_NAN_BF16

// HIP's older type, whose bits are public. It converts to and from the newer one.
struct hip_bfloat16 {
  unsigned short data;

  enum truncate_t { truncate };

  hip_bfloat16() = default;
  __host__ __device__ hip_bfloat16(float x) : hip_bfloat16(__float2bfloat16(x)) {}
  __host__ __device__ hip_bfloat16(float x, truncate_t) : hip_bfloat16(__float2bfloat16_rz(x)) {}
  __host__ __device__ hip_bfloat16(double x) : hip_bfloat16(__double2bfloat16(x)) {}
  template <class _Integer, class = decltype(_Integer() % 1)> __host__ __device__ hip_bfloat16(_Integer x) : hip_bfloat16(double(x)) {}
  __host__ __device__ hip_bfloat16(const __hip_bfloat16& x) : data(static_cast<__hip_bfloat16_raw>(x).x) {}

  __host__ __device__ operator __hip_bfloat16() const { return __hip_bfloat16_raw{data}; }
  __host__ __device__ operator float() const { return __bfloat162float(__hip_bfloat16_raw{data}); }

  __host__ __device__ static hip_bfloat16 round_to_bfloat16(float x) { return x; }
  __host__ __device__ static hip_bfloat16 round_to_bfloat16(float x, truncate_t) { return {x, truncate}; }
};

// Only two of the type give one of the type. With any other number, the arithmetic is that of floats.
#define __FN template <class _Type, class = typename _Type::truncate_t> __host__ __device__ inline
#define __ARITHMETIC(op, assign)                                                                                 \
  __FN _Type operator op(const _Type& x, const _Type& y) { return float(x) op float(y); }                        \
  __FN _Type& operator assign(_Type& x, decltype(_Type()) y) { return x = x op y; }
#define __RELATION(op) __FN bool operator op(const _Type& x, const _Type& y) { return float(x) op float(y); }
#define __STEP(op, assign)                                  \
  __FN _Type& operator op(_Type& x) { return x assign 1; }  \
  __FN _Type operator op(_Type& x, int) { const _Type old = x; return x assign 1, old; }
__ARITHMETIC(+, +=) __ARITHMETIC(-, -=) __ARITHMETIC(*, *=) __ARITHMETIC(/, /=) __STEP(++, +=) __STEP(--, -=)
__RELATION(==) __RELATION(!=) __RELATION(<) __RELATION(<=) __RELATION(>) __RELATION(>=)
__FN _Type operator+(const _Type& x) { return x; }
__FN _Type operator-(const _Type& x) { return -float(x); }
#undef __FN
#undef __ARITHMETIC
#undef __RELATION
#undef __STEP

namespace std {
__host__ __device__ inline bool(isinf)(hip_bfloat16 x) { return (x.data & 0x7fff) == 0x7f80; }
__host__ __device__ inline bool(isnan)(hip_bfloat16 x) { return (x.data & 0x7fff) > 0x7f80; }
__host__ __device__ inline bool(iszero)(hip_bfloat16 x) { return (x.data & 0x7fff) == 0; }
}  // namespace std
