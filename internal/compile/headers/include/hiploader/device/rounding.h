// Arithmetic and conversions with a stated rounding: to nearest even (rn), towards zero (rz),
// up (ru) and down (rd).
#pragma once

#include "math.h"

#define __HIPLOADER_EACH_ROUNDING(define, ...) \
  define(rn, __VA_ARGS__) define(rz, __VA_ARGS__) define(ru, __VA_ARGS__) define(rd, __VA_ARGS__)

namespace __hiploader {

// The values are those of <fenv.h>.
#ifdef __aarch64__
enum class Rounding { rn = 0, ru = 0x400000, rd = 0x800000, rz = 0xc00000 };
#else
enum class Rounding { rn = 0, rd = 0x400, ru = 0x800, rz = 0xc00 };
#endif
int set_rounding(Rounding) noexcept __asm__("fesetround");

// A one that the compiler cannot see through.
template <class _Real> inline _Real hidden_one() {
  int one = 1;
  __asm__("" : "+r"(one));
  return one;
}

// These are written as fused operations so that the compiler cannot fuse them with a neighbour.
struct Sum { template <class _Real> static _Real of(_Real x, _Real y, _Real) { return fma(x, hidden_one<_Real>(), y); } };
struct Difference { template <class _Real> static _Real of(_Real x, _Real y, _Real) { return fma(-y, hidden_one<_Real>(), x); } };
struct Product { template <class _Real> static _Real of(_Real x, _Real y, _Real) { return fma(x, y, copysign(hidden_one<_Real>() - 1, x * y)); } };
struct Fused { template <class _Real> static _Real of(_Real x, _Real y, _Real z) { return fma(x, y, z); } };
struct Quotient { template <class _Real> static _Real of(_Real x, _Real y, _Real) { return x / y; } };
struct Root { template <class _Real> static _Real of(_Real x, _Real, _Real) { return sqrt(x); } };
struct Same { template <class _Real> static _Real of(_Real x, _Real, _Real) { return x; } };

// The volatile copies keep the operation between the two changes of the processor's mode.
template <class Result, class Operation, class _Real> inline Result rounded(Rounding mode, _Real x, _Real y = 0, _Real z = 0) {
  if (mode == Rounding::rn) return Result(Operation::of(x, y, z));
  volatile _Real operands[] = {x, y, z};
  set_rounding(mode);
  volatile Result result = Result(Operation::of(operands[0], operands[1], operands[2]));
  set_rounding(Rounding::rn);
  return result;
}

// A long double holds every integer exactly, so it is rounded once.
template <class _Real, class Number> inline _Real to_real(Rounding mode, Number x) {
  return mode == Rounding::rn ? _Real(x) : rounded<_Real, Same, long double>(mode, x);
}

template <class Integer, class _Real> inline Integer to_integer(Rounding mode, _Real x) {
  return saturated<Integer>(mode == Rounding::rn ? rint(x) : mode == Rounding::rz ? x : mode == Rounding::ru ? ceil(x) : floor(x));
}

}  // namespace __hiploader

#define __HIPLOADER_ROUNDED(mode, name, _Real, Operation, parameters, ...)                                \
  __HIPLOADER_FUNCTION _Real name##_##mode parameters {                                                   \
    return __hiploader::rounded<_Real, __hiploader::Operation>(__hiploader::Rounding::mode, __VA_ARGS__); \
  }
#define __HIPLOADER_ROUNDED_ARITHMETIC(mode, _Real, prefix, fused)                    \
  __HIPLOADER_ROUNDED(mode, prefix##add, _Real, Sum, (_Real x, _Real y), x, y)          \
  __HIPLOADER_ROUNDED(mode, prefix##sub, _Real, Difference, (_Real x, _Real y), x, y)   \
  __HIPLOADER_ROUNDED(mode, prefix##mul, _Real, Product, (_Real x, _Real y), x, y)      \
  __HIPLOADER_ROUNDED(mode, prefix##div, _Real, Quotient, (_Real x, _Real y), x, y)     \
  __HIPLOADER_ROUNDED(mode, prefix##rcp, _Real, Quotient, (_Real x), _Real(1), x)       \
  __HIPLOADER_ROUNDED(mode, prefix##sqrt, _Real, Root, (_Real x), x)                   \
  __HIPLOADER_ROUNDED(mode, fused, _Real, Fused, (_Real x, _Real y, _Real z), x, y, z)
__HIPLOADER_EACH_ROUNDING(__HIPLOADER_ROUNDED_ARITHMETIC, float, __f, __fmaf)
__HIPLOADER_EACH_ROUNDING(__HIPLOADER_ROUNDED_ARITHMETIC, double, __d, __fma)
__HIPLOADER_FUNCTION float __frsqrt_rn(float x) { return 1 / sqrt(double(x)); }

#define __HIPLOADER_CONVERSION(mode, name, From, To, convert) \
  __HIPLOADER_FUNCTION To name##_##mode(From x) { return __hiploader::convert<To>(__hiploader::Rounding::mode, x); }
#define __HIPLOADER_CONVERSIONS(mode, _Real, Integer, integer)                  \
  __HIPLOADER_CONVERSION(mode, __##_Real##2##integer, _Real, Integer, to_integer) \
  __HIPLOADER_CONVERSION(mode, __##integer##2##_Real, Integer, _Real, to_real)
#define __HIPLOADER_INTEGER_CONVERSIONS(mode, _Real)    \
  __HIPLOADER_CONVERSIONS(mode, _Real, int, int)        \
  __HIPLOADER_CONVERSIONS(mode, _Real, unsigned, uint)  \
  __HIPLOADER_CONVERSIONS(mode, _Real, long long, ll)   \
  __HIPLOADER_CONVERSIONS(mode, _Real, unsigned long long, ull)
__HIPLOADER_EACH_ROUNDING(__HIPLOADER_INTEGER_CONVERSIONS, float)
__HIPLOADER_EACH_ROUNDING(__HIPLOADER_INTEGER_CONVERSIONS, double)
__HIPLOADER_EACH_ROUNDING(__HIPLOADER_CONVERSION, __double2float, double, float, to_real)

__HIPLOADER_FUNCTION int __float_as_int(float x) { return __hiploader::bit_cast<int>(x); }
__HIPLOADER_FUNCTION unsigned __float_as_uint(float x) { return __hiploader::bit_cast<unsigned>(x); }
__HIPLOADER_FUNCTION float __int_as_float(int x) { return __hiploader::bit_cast<float>(x); }
__HIPLOADER_FUNCTION float __uint_as_float(unsigned x) { return __hiploader::bit_cast<float>(x); }
__HIPLOADER_FUNCTION long long __double_as_longlong(double x) { return __hiploader::bit_cast<long long>(x); }
__HIPLOADER_FUNCTION double __longlong_as_double(long long x) { return __hiploader::bit_cast<double>(x); }
__HIPLOADER_FUNCTION int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
__HIPLOADER_FUNCTION int __double2loint(double x) { return int(__double_as_longlong(x)); }
__HIPLOADER_FUNCTION double __hiloint2double(int high, int low) {
  return __longlong_as_double(static_cast<unsigned long long>(high) << 32 | unsigned(low));
}
