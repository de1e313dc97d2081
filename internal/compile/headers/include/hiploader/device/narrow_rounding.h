// Rounding to and from the two 16-bit floating-point formats. It has no branches, so it vectorises.
#pragma once
#pragma GCC system_header

#include "../device.h"

namespace __hiploader {

constexpr unsigned short narrow_nan = 0x7fff, narrow_sign = 0x8000;

struct HalfFormat {
  static float widen(unsigned short bits) {
    const unsigned shifted = (bits & 0x7fff) << 13, rebias = (127 - 15) << 23;
    const unsigned subnormal = bit_cast<unsigned>(float(bits & 0x3ff) * 0x1p-24f);
    const unsigned exponent = bits & 0x7c00;
    const unsigned magnitude = exponent == 0 ? subnormal : shifted + (exponent == 0x7c00 ? 2 * rebias : rebias);
    return bit_cast<float>(magnitude | unsigned(bits & narrow_sign) << 16);
  }

  static unsigned short nearest(float x) {
    const unsigned bits = bit_cast<unsigned>(x), magnitude = bits & 0x7fffffff;
    // Beside 0.5 a float's last place is that of a subnormal half, so the addition rounds.
    const unsigned subnormal = bit_cast<unsigned>(fabsf(x) + 0.5f) - bit_cast<unsigned>(0.5f);
    const unsigned normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const unsigned rounded = magnitude < bit_cast<unsigned>(0x1p-14f) ? subnormal : lesser(normal, 0x7c00u);
    return magnitude > 0x7f800000 ? narrow_nan : rounded | (bits >> 16 & narrow_sign);
  }
};

struct Bfloat16Format {
  static float widen(unsigned short bits) { return bit_cast<float>(unsigned(bits) << 16); }

  static unsigned short nearest(float x) {
    const unsigned bits = bit_cast<unsigned>(x);
    return x != x ? narrow_nan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

// Rounds inexact values to the neighbour whose last bit is set. A second rounding, to a narrower
// format, then gives what rounding once would have.
template <class Wide> inline float odd_float(Wide x, Wide lost = 0) {
  const float near = float(x);
  const Wide error = near == x ? lost : x - near;
  const unsigned bits = bit_cast<unsigned>(near);
  if (!(error < 0 || error > 0)) return near;
  return bit_cast<float>((bits - ((error < 0) != (bits >> 31))) | 1);
}

template <class Format, class Number> inline unsigned short narrowed(Rounding mode, Number number) {
  float x;
  if constexpr (__hip_internal::is_same<Number, float>::value || sizeof number < 4) x = number;
  else if constexpr (__hip_internal::is_floating_point<Number>::value || sizeof number == 4) x = odd_float<double>(number);
  else x = odd_float<long double>(number);

  const unsigned short bits = Format::nearest(x);
  if (mode == Rounding::rn) return bits;
  const bool away_from_zero = mode == (x < 0 ? Rounding::rd : Rounding::ru);
  const float near = fabsf(Format::widen(bits));
  return away_from_zero ? bits + (near < fabsf(x)) : bits - (near > fabsf(x));
}

// x * y + z, for operands of 16 bits, ready to be rounded once. Their product is exact as a double.
inline float narrow_fma(double x, double y, double z) {
  const double product = x * y, sum = product + z, part = sum - product;
  return odd_float(sum, (product - (sum - part)) + (z - part));
}

}  // namespace __hiploader
