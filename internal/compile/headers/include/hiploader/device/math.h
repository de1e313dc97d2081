// The C math library, with the overloads that a GPU has in the global namespace. <cmath> alone
// takes longer to read than a small kernel takes to compile.
#pragma once

#include "libc.h"

#ifndef INFINITY
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define HUGE_VAL (__builtin_huge_val())
#define HUGE_VALF (__builtin_huge_valf())
#endif

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

namespace __hiploader {
// Result, in overloads that only a float selects. An integer still finds the double function.
template <class _Real, class Result = float> using if_float = if_true<__hip_internal::is_same<_Real, float>, Result>;
template <class _Real, class Result> using if_real = if_true<__hip_internal::is_floating_point<_Real>, Result>;
}  // namespace __hiploader

// Declares name and namef, whose parameters and arguments are written in terms of _Real, x, y and z.
#define __HIPLOADER_MATH(Result, name, parameters, arguments)                 \
  extern "C" Result(double) name parameters(double) __HIPLOADER_NOTHROW;      \
  extern "C" Result(float) name##f parameters(float) __HIPLOADER_NOTHROW;     \
  template <class _Real> inline __hiploader::if_float<_Real, Result(float)> name parameters(_Real) { return name##f arguments; }
#define __HIPLOADER_REAL(_Real) _Real
#define __HIPLOADER_INT(_Real) int
#define __HIPLOADER_LONG(_Real) long
#define __HIPLOADER_LONG_LONG(_Real) long long
#define __HIPLOADER_X(_Real) (_Real x)
#define __HIPLOADER_X_Y(_Real) (_Real x, _Real y)
#define __HIPLOADER_X_Y_Z(_Real) (_Real x, _Real y, _Real z)
#define __HIPLOADER_X_INT(_Real) (_Real x, int y)
#define __HIPLOADER_X_LONG(_Real) (_Real x, long y)
#define __HIPLOADER_X_OUT(_Real) (_Real x, _Real* y)
#define __HIPLOADER_X_INT_OUT(_Real) (_Real x, int* y)
#define __HIPLOADER_X_Y_INT_OUT(_Real) (_Real x, _Real y, int* z)
#define __HIPLOADER_UNARY(name) __HIPLOADER_MATH(__HIPLOADER_REAL, name, __HIPLOADER_X, (x))
#define __HIPLOADER_BINARY(name) __HIPLOADER_MATH(__HIPLOADER_REAL, name, __HIPLOADER_X_Y, (x, y))

__HIPLOADER_UNARY(sin) __HIPLOADER_UNARY(cos) __HIPLOADER_UNARY(tan)
__HIPLOADER_UNARY(asin) __HIPLOADER_UNARY(acos) __HIPLOADER_UNARY(atan)
__HIPLOADER_UNARY(sinh) __HIPLOADER_UNARY(cosh) __HIPLOADER_UNARY(tanh)
__HIPLOADER_UNARY(asinh) __HIPLOADER_UNARY(acosh) __HIPLOADER_UNARY(atanh)
__HIPLOADER_UNARY(exp) __HIPLOADER_UNARY(exp2) __HIPLOADER_UNARY(exp10) __HIPLOADER_UNARY(expm1)
__HIPLOADER_UNARY(log) __HIPLOADER_UNARY(log2) __HIPLOADER_UNARY(log10) __HIPLOADER_UNARY(log1p) __HIPLOADER_UNARY(logb)
__HIPLOADER_UNARY(sqrt) __HIPLOADER_UNARY(cbrt) __HIPLOADER_UNARY(fabs)
__HIPLOADER_UNARY(erf) __HIPLOADER_UNARY(erfc) __HIPLOADER_UNARY(lgamma) __HIPLOADER_UNARY(tgamma)
__HIPLOADER_UNARY(j0) __HIPLOADER_UNARY(j1) __HIPLOADER_UNARY(y0) __HIPLOADER_UNARY(y1)
__HIPLOADER_UNARY(floor) __HIPLOADER_UNARY(ceil) __HIPLOADER_UNARY(trunc) __HIPLOADER_UNARY(round)
__HIPLOADER_UNARY(rint) __HIPLOADER_UNARY(nearbyint)
__HIPLOADER_BINARY(pow) __HIPLOADER_BINARY(atan2) __HIPLOADER_BINARY(hypot)
__HIPLOADER_BINARY(fmin) __HIPLOADER_BINARY(fmax) __HIPLOADER_BINARY(fdim)
__HIPLOADER_BINARY(fmod) __HIPLOADER_BINARY(remainder) __HIPLOADER_BINARY(copysign) __HIPLOADER_BINARY(nextafter)
__HIPLOADER_MATH(__HIPLOADER_REAL, fma, __HIPLOADER_X_Y_Z, (x, y, z))
__HIPLOADER_MATH(__HIPLOADER_REAL, ldexp, __HIPLOADER_X_INT, (x, y))
__HIPLOADER_MATH(__HIPLOADER_REAL, scalbn, __HIPLOADER_X_INT, (x, y))
__HIPLOADER_MATH(__HIPLOADER_REAL, scalbln, __HIPLOADER_X_LONG, (x, y))
__HIPLOADER_MATH(__HIPLOADER_REAL, modf, __HIPLOADER_X_OUT, (x, y))
__HIPLOADER_MATH(__HIPLOADER_REAL, frexp, __HIPLOADER_X_INT_OUT, (x, y))
__HIPLOADER_MATH(__HIPLOADER_REAL, remquo, __HIPLOADER_X_Y_INT_OUT, (x, y, z))
__HIPLOADER_MATH(__HIPLOADER_INT, ilogb, __HIPLOADER_X, (x))
__HIPLOADER_MATH(__HIPLOADER_LONG, lrint, __HIPLOADER_X, (x))
__HIPLOADER_MATH(__HIPLOADER_LONG, lround, __HIPLOADER_X, (x))
__HIPLOADER_MATH(__HIPLOADER_LONG_LONG, llrint, __HIPLOADER_X, (x))
__HIPLOADER_MATH(__HIPLOADER_LONG_LONG, llround, __HIPLOADER_X, (x))

extern "C" {
double jn(int, double) __HIPLOADER_NOTHROW;
float jnf(int, float) __HIPLOADER_NOTHROW;
double yn(int, double) __HIPLOADER_NOTHROW;
float ynf(int, float) __HIPLOADER_NOTHROW;
double nan(const char*) __HIPLOADER_NOTHROW;
float nanf(const char*) __HIPLOADER_NOTHROW;
void sincos(double, double*, double*) __HIPLOADER_NOTHROW;
void sincosf(float, float*, float*) __HIPLOADER_NOTHROW;
}
__HIPLOADER_FUNCTION void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }

template <class _Real> inline __hiploader::if_real<_Real, bool>(isnan)(_Real x) { return __builtin_isnan(x); }
template <class _Real> inline __hiploader::if_real<_Real, bool>(isinf)(_Real x) { return __builtin_isinf(x); }
template <class _Real> inline __hiploader::if_real<_Real, bool>(isfinite)(_Real x) { return __builtin_isfinite(x); }
template <class _Real> inline __hiploader::if_real<_Real, bool>(signbit)(_Real x) { return __builtin_signbit(x); }

__HIPLOADER_FUNCTION float abs(float x) { return fabsf(x); }
__HIPLOADER_FUNCTION double abs(double x) { return fabs(x); }
__HIPLOADER_FUNCTION long abs(long x) { return labs(x); }
__HIPLOADER_FUNCTION long long abs(long long x) { return llabs(x); }

// Like a cast, these saturate on a GPU.
#define __HIPLOADER_TO_INTEGER(Integer, name, whole)                                                                        \
  __HIPLOADER_REPLACEMENT Integer name(double x) __HIPLOADER_NOTHROW { return __hiploader::saturated<Integer>(whole(x)); } \
  __HIPLOADER_REPLACEMENT Integer name##f(float x) __HIPLOADER_NOTHROW { return __hiploader::saturated<Integer>(whole(x)); }
__HIPLOADER_TO_INTEGER(long, lrint, rint) __HIPLOADER_TO_INTEGER(long long, llrint, rint)
__HIPLOADER_TO_INTEGER(long, lround, round) __HIPLOADER_TO_INTEGER(long long, llround, round)

namespace __hiploader {

// A number wins over a NaN, and -0 is less than +0. Unlike the C library's, these vectorise.
template <class _Real> inline if_real<_Real, _Real> lesser(_Real x, _Real y) {
  return (x < y) | (y != y) | ((x == y) & (copysign(_Real(1), x) < 0)) ? x : y;
}
template <class _Real> inline if_real<_Real, _Real> greater(_Real x, _Real y) {
  return (x > y) | (y != y) | ((x == y) & (copysign(_Real(1), x) > 0)) ? x : y;
}
template <class Integer> inline if_true<__hip_internal::is_integral<Integer>, Integer> lesser(Integer x, Integer y) {
  return x < y ? x : y;
}
template <class Integer> inline if_true<__hip_internal::is_integral<Integer>, Integer> greater(Integer x, Integer y) {
  return x > y ? x : y;
}

template <class Left, class Right, bool = __hip_internal::is_arithmetic<Left>::value && __hip_internal::is_arithmetic<Right>::value>
struct Promoted {};
template <class Left, class Right> struct Promoted<Left, Right, true> { using type = decltype(Left() + Right()); };

}  // namespace __hiploader

// The overloads of one type win over std::min and std::max, which treat NaN differently. None
// starts with a type parameter, so min<long>(a, b) is always std's.
#define __HIPLOADER_EXTREMUM(name, choose)                                                                         \
  __HIPLOADER_FUNCTION int(name)(int x, int y) { return choose(x, y); }                                            \
  __HIPLOADER_FUNCTION unsigned(name)(unsigned x, unsigned y) { return choose(x, y); }                             \
  __HIPLOADER_FUNCTION float(name)(float x, float y) { return choose(x, y); }                                      \
  __HIPLOADER_FUNCTION double(name)(double x, double y) { return choose(x, y); }                                   \
  template <int = 0, class Left, class Right, class Both = typename __hiploader::Promoted<Left, Right>::type>      \
  inline Both(name)(Left x, Right y) { return choose(Both(x), Both(y)); }                                          \
  __HIPLOADER_FUNCTION unsigned u##name(unsigned x, unsigned y) { return choose(x, y); }                           \
  __HIPLOADER_FUNCTION long long ll##name(long long x, long long y) { return choose(x, y); }                       \
  __HIPLOADER_FUNCTION unsigned long long ull##name(unsigned long long x, unsigned long long y) { return choose(x, y); }
__HIPLOADER_EXTREMUM(min, __hiploader::lesser)
__HIPLOADER_EXTREMUM(max, __hiploader::greater)

// The host files of a CUDA program may define these for themselves, as helper_math.h does.
#if defined(__CUDACC__) || defined(__HIPCC_RTC__) || !defined(__CUDA_RUNTIME_H__)
__HIPLOADER_REPLACEMENT float fminf(float x, float y) __HIPLOADER_NOTHROW { return __hiploader::lesser(x, y); }
__HIPLOADER_REPLACEMENT float fmaxf(float x, float y) __HIPLOADER_NOTHROW { return __hiploader::greater(x, y); }
__HIPLOADER_REPLACEMENT double fmin(double x, double y) __HIPLOADER_NOTHROW { return __hiploader::lesser(x, y); }
__HIPLOADER_REPLACEMENT double fmax(double x, double y) __HIPLOADER_NOTHROW { return __hiploader::greater(x, y); }
#endif
