// The commonest float functions, and the fast intrinsics. A call into the C library would stop a
// kernel from being vectorised, so these are short series with no branches. They are summed in
// double, and so are as exact as the C library's.
#pragma once

#include "math.h"

#define __HIPLOADER_SERIES template <int = 0> inline __attribute__((__always_inline__, __artificial__))

namespace __hiploader {

constexpr double ln2 = 0.69314718055994530942, ln10 = 2.30258509299404568402, pi = 3.14159265358979323846;
constexpr double turns_per_radian = 0.5 / pi;

// The coefficients start with the constant term.
template <class... Rest> inline __attribute__((__always_inline__)) double polynomial(double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) return first;
  else return first + x * polynomial(x, rest...);
}

// Two to the power x, for results that are to become floats.
__HIPLOADER_SERIES double power_of_two(double x) {
  x = x < -200 ? -200 : x;
  x = x > 200 ? 200 : x;
  const double whole = rint(x);
  // The addition leaves the biased exponent in the lowest bits.
  const double scale = bit_cast<double>(bit_cast<unsigned long long>(whole + (0x1p52 + 1023)) << 52);
  return scale * polynomial((x - whole) * ln2, 1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880);
}

// The logarithm to base two.
__HIPLOADER_SERIES double logarithm(double x) {
  // Splits x into a power of two and a mantissa between the root of a half and the root of two.
  const unsigned long long bits = bit_cast<unsigned long long>(x);
  const unsigned long long exponent = (bits + (bit_cast<unsigned long long>(1.0) - bit_cast<unsigned long long>(0.7071))) >> 52;
  const double mantissa = bit_cast<double>(bits - ((exponent - 1023) << 52)), s = (mantissa - 1) / (mantissa + 1);
  const double result = (int(exponent) - 1023) + 2 / ln2 * s * polynomial(s * s, 1, 1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13);
  const double special = x == 0 ? -HUGE_VAL : x < 0 ? double(NAN) : x;
  return (x > 0) & (x < HUGE_VAL) ? result : special;
}

__HIPLOADER_SERIES double hyperbolic_tangent(double x) {
  const double growth = power_of_two(2 / ln2 * x), result = (growth - 1) / (growth + 1);
  return fabs(x) < 1e-4 ? x : result;
}

// As on a GPU, it loses digits as the angle grows.
__HIPLOADER_SERIES double sine_of_turns(double turns) {
  turns -= rint(turns);
  const double x = 2 * pi * (fabs(turns) > 0.25 ? copysign(0.5, turns) - turns : turns);
  return x * polynomial(-x * x, 1, 1. / 6, 1. / 120, 1. / 5040, 1. / 362880, 1. / 39916800, 1. / 6227020800);
}

}  // namespace __hiploader

__HIPLOADER_REPLACEMENT float expf(float x) __HIPLOADER_NOTHROW { return __hiploader::power_of_two(x * (1 / __hiploader::ln2)); }
__HIPLOADER_REPLACEMENT float exp2f(float x) __HIPLOADER_NOTHROW { return __hiploader::power_of_two(x); }
__HIPLOADER_REPLACEMENT float exp10f(float x) __HIPLOADER_NOTHROW { return __hiploader::power_of_two(x * (__hiploader::ln10 / __hiploader::ln2)); }
__HIPLOADER_REPLACEMENT float logf(float x) __HIPLOADER_NOTHROW { return __hiploader::logarithm(x) * __hiploader::ln2; }
__HIPLOADER_REPLACEMENT float log2f(float x) __HIPLOADER_NOTHROW { return __hiploader::logarithm(x); }
__HIPLOADER_REPLACEMENT float log10f(float x) __HIPLOADER_NOTHROW { return __hiploader::logarithm(x) * (__hiploader::ln2 / __hiploader::ln10); }
__HIPLOADER_REPLACEMENT float tanhf(float x) __HIPLOADER_NOTHROW { return __hiploader::hyperbolic_tangent(x); }

// The C library declares these names for itself, but does not export them.
__HIPLOADER_REPLACEMENT float __sinf(float x) __HIPLOADER_NOTHROW { return __hiploader::sine_of_turns(x * __hiploader::turns_per_radian); }
__HIPLOADER_REPLACEMENT float __cosf(float x) __HIPLOADER_NOTHROW { return __hiploader::sine_of_turns(x * __hiploader::turns_per_radian + 0.25); }
__HIPLOADER_REPLACEMENT float __tanf(float x) __HIPLOADER_NOTHROW { return __sinf(x) / __cosf(x); }
__HIPLOADER_REPLACEMENT float __tanhf(float x) __HIPLOADER_NOTHROW { return tanhf(x); }
__HIPLOADER_REPLACEMENT float __expf(float x) __HIPLOADER_NOTHROW { return expf(x); }
__HIPLOADER_REPLACEMENT float __exp10f(float x) __HIPLOADER_NOTHROW { return exp10f(x); }
__HIPLOADER_REPLACEMENT float __logf(float x) __HIPLOADER_NOTHROW { return logf(x); }
__HIPLOADER_REPLACEMENT float __log2f(float x) __HIPLOADER_NOTHROW { return log2f(x); }
__HIPLOADER_REPLACEMENT float __log10f(float x) __HIPLOADER_NOTHROW { return log10f(x); }
__HIPLOADER_REPLACEMENT void __sincosf(float x, float* sine, float* cosine) __HIPLOADER_NOTHROW { *sine = __sinf(x), *cosine = __cosf(x); }
// A GPU computes it this way, so a negative base gives NaN.
__HIPLOADER_REPLACEMENT float __powf(float x, float y) __HIPLOADER_NOTHROW { return exp2f(y * log2f(x)); }

__HIPLOADER_FUNCTION float fdividef(float x, float y) { return x / y; }
// A GPU multiplies by the reciprocal, which it flushes to zero for a huge divisor.
__HIPLOADER_FUNCTION float __fdividef(float x, float y) { return fabsf(y) > 1 / FLT_MIN ? x * copysignf(0, y) : x / y; }
__HIPLOADER_FUNCTION float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
