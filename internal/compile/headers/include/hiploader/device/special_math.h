// The math functions that a GPU has and the C library lacks. The float forms go through double.
#pragma once

#include "fast_math.h"

namespace __hiploader {

constexpr double root_pi = 1.77245385090551602730, root_two = 1.41421356237309504880;

// Reducing before the multiplication by pi keeps the zeros exact.
__HIPLOADER_FUNCTION double sinpi(double x) {
  double turn = remainder(x, 2.0);
  if (turn == trunc(turn)) return copysign(0.0, x);
  return sin(pi * (fabs(turn) > 0.5 ? copysign(1.0, turn) - turn : turn));
}

__HIPLOADER_FUNCTION double cospi(double x) {
  double turn = fabs(remainder(x, 2.0));
  return turn < 0.25 ? cos(pi * turn) : sin(pi * (0.5 - turn));
}

// For large x, where exp(x*x) overflows, it is a continued fraction.
__HIPLOADER_FUNCTION double erfcx(double x) {
  if (x < -27) return HUGE_VAL;
  if (!(x > 8)) return exp(x * x) * (1 + fma(x, x, -(x * x))) * erfc(x);
  double fraction = x;
  for (int term = 20; term > 0; term--) fraction = x + 0.5 * term / fraction;
  return 1 / (root_pi * fraction);
}

// Newton's method on erf, for |y| up to 0.5.
__HIPLOADER_FUNCTION double central_erfinv(double y) {
  double x = y * root_pi / 2;
  for (int step = 0; step < 4; step++) x -= (erf(x) - y) * exp(x * x) * root_pi / 2;
  return copysign(x, y);
}

// Newton's method on the logarithm of erfc, which is nearly a parabola.
__HIPLOADER_FUNCTION double erfcinv(double y) {
  if (y >= 0.5 && y <= 1.5) return central_erfinv(1 - y);
  double tail = y > 1 ? 2 - y : y, x = sqrt(-log(tail));
  for (int step = 0; step < 6 && tail > 0; step++) x += (log(erfcx(x)) - x * x - log(tail)) * erfcx(x) * root_pi / 2;
  return y > 1 ? -x : x;
}

__HIPLOADER_FUNCTION double erfinv(double y) { return fabs(y) <= 0.5 ? central_erfinv(y) : copysign(erfcinv(1 - fabs(y)), y); }
__HIPLOADER_FUNCTION double normcdf(double x) { return erfc(-x / root_two) / 2; }
__HIPLOADER_FUNCTION double normcdfinv(double y) { return 0 - root_two * erfcinv(2 * y); }
__HIPLOADER_FUNCTION double rcbrt(double x) { return 1 / cbrt(x); }

// The power series of the modified Bessel function of order 0 or 1.
__HIPLOADER_FUNCTION double bessel_i(int order, double x) {
  double term = order ? x / 2 : 1, sum = term;
  for (int k = 1; fabs(term) > fabs(sum) * DBL_EPSILON / 4; k++) sum += term *= x * x / (4.0 * k * (k + order));
  return x != x ? x : sum;
}
__HIPLOADER_FUNCTION double cyl_bessel_i0(double x) { return bessel_i(0, x); }
__HIPLOADER_FUNCTION double cyl_bessel_i1(double x) { return bessel_i(1, x); }

template <class _Real> inline double length(int count, const _Real* coordinates) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum = hypot(sum, double(coordinates[i]));
  return sum;
}

}  // namespace __hiploader

#define __HIPLOADER_SPECIAL(name)                                            \
  __HIPLOADER_FUNCTION double name(double x) { return __hiploader::name(x); } \
  __HIPLOADER_FUNCTION float name##f(float x) { return __hiploader::name(x); } \
  template <class _Real> inline __hiploader::if_float<_Real> name(_Real x) { return name##f(x); }
__HIPLOADER_SPECIAL(sinpi) __HIPLOADER_SPECIAL(cospi) __HIPLOADER_SPECIAL(rcbrt)
__HIPLOADER_SPECIAL(erfinv) __HIPLOADER_SPECIAL(erfcinv) __HIPLOADER_SPECIAL(erfcx)
__HIPLOADER_SPECIAL(normcdf) __HIPLOADER_SPECIAL(normcdfinv)
__HIPLOADER_SPECIAL(cyl_bessel_i0) __HIPLOADER_SPECIAL(cyl_bessel_i1)

#define __HIPLOADER_SPECIAL_OF(_Real, suffix)                                                                           \
  __HIPLOADER_FUNCTION _Real rsqrt##suffix(_Real x) { return 1 / sqrt(x); }                                              \
  __HIPLOADER_FUNCTION _Real rhypot##suffix(_Real x, _Real y) { return 1 / hypot(double(x), double(y)); }                 \
  __HIPLOADER_FUNCTION _Real norm3d##suffix(_Real x, _Real y, _Real z) { return hypot(hypot(x, y), z); }                   \
  __HIPLOADER_FUNCTION _Real norm4d##suffix(_Real x, _Real y, _Real z, _Real w) { return hypot(hypot(x, y), hypot(z, w)); } \
  __HIPLOADER_FUNCTION _Real rnorm3d##suffix(_Real x, _Real y, _Real z) { return rhypot##suffix(hypot(x, y), z); }         \
  __HIPLOADER_FUNCTION _Real rnorm4d##suffix(_Real x, _Real y, _Real z, _Real w) {                                          \
    return rhypot##suffix(hypot(x, y), hypot(z, w));                                                                   \
  }                                                                                                                    \
  __HIPLOADER_FUNCTION _Real norm##suffix(int count, const _Real* x) { return __hiploader::length(count, x); }           \
  __HIPLOADER_FUNCTION _Real rnorm##suffix(int count, const _Real* x) { return 1 / __hiploader::length(count, x); }      \
  __HIPLOADER_FUNCTION void sincospi##suffix(_Real x, _Real* sine, _Real* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
__HIPLOADER_SPECIAL_OF(double, )
__HIPLOADER_SPECIAL_OF(float, f)
template <class _Real> inline __hiploader::if_float<_Real> rsqrt(_Real x) { return rsqrtf(x); }
__HIPLOADER_FUNCTION void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
