// Floats of 8 bits: the two formats of the Open Compute Project, and AMD's FNUZ forms of them, which have
// one zero, one NaN and no infinity. This file also serves nvcc and NVRTC, since CUDA lacks the FNUZ forms.
#pragma once

#include <hip/hip_bf16.h>

#include "traits.h"

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };

typedef unsigned char __hip_fp8_storage_t;
typedef unsigned short __hip_fp8x2_storage_t;
typedef unsigned __hip_fp8x4_storage_t;

#define __FN __host__ __device__ inline

namespace __hiploader {

struct Fp8Format {
  bool fnuz;
  int fraction_bits, bias;
  unsigned largest, nan;  // the bits of each

  __FN constexpr Fp8Format(__hip_fp8_interpretation_t kind)
      : fnuz(kind >= __HIP_E4M3_FNUZ), fraction_bits(kind % 2 ? 2 : 3), bias((kind % 2 ? 15 : 7) + fnuz),
        largest(fnuz ? 0x7f : kind == __HIP_E4M3 ? 0x7e : 0x7b), nan(fnuz ? 0x80 : 0x7f) {}

  __FN unsigned char nearest(double x, __hip_saturation_t saturation) const {
    if (x != x) return nan;
    const unsigned sign = copysign(1.0, x) < 0 ? 0x80 : 0;
    const double magnitude = fmin(fabs(x), 0x1p17), least_normal = ldexp(1.0, 1 - bias);
    const int exponent = ilogb(fmax(magnitude, least_normal));
    // The leading one of the rounded digits adds to the exponent, as does a carry.
    const unsigned bits = ((exponent + bias - 1) << fraction_bits) + unsigned(rint(ldexp(magnitude, fraction_bits - exponent)));
    // What follows the largest number is infinity, or NaN where there is none.
    if (bits > largest) return sign | (saturation == __HIP_SATFINITE ? largest : largest + 1);
    return fnuz && !bits ? 0 : sign | bits;
  }

  __FN float widen(unsigned char bits) const {
    const unsigned magnitude = bits & 0x7f, exponent = magnitude >> fraction_bits, one = 1 << fraction_bits;
    if (fnuz ? bits == nan : magnitude > 0x7c && magnitude > largest) return nanf("");
    const float value = magnitude > largest ? ldexpf(1, 200)
                                            : ldexpf(magnitude % one + (exponent ? one : 0), int(exponent ? exponent : 1) - bias - fraction_bits);
    return bits & 0x80 ? -value : value;
  }
};

}  // namespace __hiploader

// Each conversion, from one number and from a pair. The first of a pair takes the low byte.
#define __TO_FP8(one, One, two, Two, widen)                                                                                       \
  __FN __hip_fp8_storage_t __hip_cvt_##one##_to_fp8(One x, __hip_saturation_t saturation, __hip_fp8_interpretation_t kind) {      \
    return __hiploader::Fp8Format(kind).nearest(widen(x), saturation);                                                            \
  }                                                                                                                               \
  __FN __hip_fp8x2_storage_t __hip_cvt_##two##_to_fp8x2(Two x, __hip_saturation_t saturation, __hip_fp8_interpretation_t kind) {  \
    return __hip_cvt_##one##_to_fp8(One{x.x}, saturation, kind) | __hip_cvt_##one##_to_fp8(One{x.y}, saturation, kind) << 8;      \
  }
__TO_FP8(float, float, float2, float2, )
__TO_FP8(double, double, double2, double2, )
__TO_FP8(halfraw, __half_raw, halfraw2, __half2_raw, __half2float)
__TO_FP8(bfloat16raw, __hip_bfloat16_raw, bfloat16raw2, __hip_bfloat162_raw, __bfloat162float)

__FN __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t x, __hip_fp8_interpretation_t kind) {
  return __float2half(__hiploader::Fp8Format(kind).widen(x));
}
__FN __half2_raw __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t x, __hip_fp8_interpretation_t kind) {
  return {__hip_cvt_fp8_to_halfraw(x, kind).x, __hip_cvt_fp8_to_halfraw(x >> 8, kind).x};
}

namespace __hiploader {

template <__hip_fp8_interpretation_t Kind> struct Fp8Base {
  static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
  static constexpr __hip_fp8_interpretation_t __default_interpret = Kind;

  __FN static unsigned pack(double x, double y = 0, double z = 0, double w = 0) {
    const auto byte = [](double number) -> unsigned { return Fp8Format(Kind).nearest(number, __HIP_SATFINITE); };
    return byte(x) | byte(y) << 8 | byte(z) << 16 | byte(w) << 24;
  }
  __FN static float unpack(unsigned bytes, int index) { return Fp8Format(Kind).widen(bytes >> 8 * index); }
};

template <__hip_fp8_interpretation_t Kind> struct Fp8 : Fp8Base<Kind> {
  __hip_fp8_storage_t __x;

  Fp8() = default;
  template <class Number, class = if_true<__hip_internal::is_arithmetic<Number>, void>> __FN Fp8(Number x) : __x(this->pack(double(x))) {}
  __FN Fp8(__half x) : Fp8(__half2float(x)) {}
  __FN Fp8(__hip_bfloat16 x) : Fp8(__bfloat162float(x)) {}

  __FN operator float() const { return this->unpack(__x, 0); }
  __FN operator __half() const { return __float2half(*this); }
  __FN operator __hip_bfloat16() const { return __float2bfloat16(*this); }
  __FN explicit operator bool() const { return float(*this) != 0; }

  // As on a GPU, what does not fit an integer saturates, and NaN is zero.
  template <class Integer, class = if_true<__hip_internal::is_integral<Integer>, void>> __FN explicit operator Integer() const {
    const bool is_signed = __hip_internal::is_signed<Integer>::value;
    const Integer most = ~0ULL >> (64 - 8 * sizeof(Integer) + is_signed), least = is_signed ? -most - 1 : 0;
    const float x = *this;
    return x != x ? 0 : x >= float(most) ? most : x <= float(least) ? least : Integer(x);
  }
};

template <__hip_fp8_interpretation_t Kind> struct Fp8x2 : Fp8Base<Kind> {
  __hip_fp8x2_storage_t __x;

  Fp8x2() = default;
  __FN Fp8x2(float2 v) : __x(this->pack(v.x, v.y)) {}
  __FN Fp8x2(double2 v) : __x(this->pack(v.x, v.y)) {}
  __FN Fp8x2(__half2 v) : Fp8x2(__half22float2(v)) {}
  __FN Fp8x2(__hip_bfloat162 v) : __x(this->pack(float(v.x), float(v.y))) {}

  __FN operator float2() const { return {this->unpack(__x, 0), this->unpack(__x, 1)}; }
  __FN operator __half2() const { return __hip_cvt_fp8x2_to_halfraw2(__x, Kind); }
};

template <__hip_fp8_interpretation_t Kind> struct Fp8x4 : Fp8Base<Kind> {
  __hip_fp8x4_storage_t __x;

  Fp8x4() = default;
  template <class Vector, class = decltype(Vector::w)> __FN Fp8x4(const Vector& v) : __x(this->pack(v.x, v.y, v.z, v.w)) {}
  template <class Pair> __FN Fp8x4(Pair low, Pair high) : __x(this->pack(float(low.x), float(low.y), float(high.x), float(high.y))) {}

  __FN operator float4() const { return {this->unpack(__x, 0), this->unpack(__x, 1), this->unpack(__x, 2), this->unpack(__x, 3)}; }
};

}  // namespace __hiploader

#define __FP8_TYPES(name, kind)                                                           \
  struct __hip_fp8_##name : __hiploader::Fp8<kind> { using Fp8::Fp8; };                   \
  struct __hip_fp8x2_##name : __hiploader::Fp8x2<kind> { using Fp8x2::Fp8x2; };           \
  struct __hip_fp8x4_##name : __hiploader::Fp8x4<kind> { using Fp8x4::Fp8x4; };
__FP8_TYPES(e4m3, __HIP_E4M3)
__FP8_TYPES(e5m2, __HIP_E5M2)
__FP8_TYPES(e4m3_fnuz, __HIP_E4M3_FNUZ)
__FP8_TYPES(e5m2_fnuz, __HIP_E5M2_FNUZ)

#define HIP_FP8_TYPE_OCP 1
#define HIP_FP8_TYPE_FNUZ 1

#undef __FN
#undef __TO_FP8
#undef __FP8_TYPES
