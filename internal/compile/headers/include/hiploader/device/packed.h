// CUDA's intrinsics for two 16-bit or four 8-bit integers that are packed in a word.
#pragma once

#include "integer.h"
#include "math.h"

namespace __hiploader {

template <class Element, class Operation> inline unsigned per_element(unsigned left, unsigned right, Operation operation) {
  constexpr int bits = 8 * sizeof(Element);
  unsigned word = 0;
  for (int at = 0; at < 32; at += bits) word |= (operation(Element(left >> at), Element(right >> at)) & ((1u << bits) - 1)) << at;
  return word;
}

template <class Element> inline int saturated(int x) {
  constexpr int count = 1 << 8 * sizeof(Element), lowest = __hip_internal::is_signed<Element>::value ? -count / 2 : 0;
  return greater(lowest, lesser(lowest + count - 1, x));
}

}  // namespace __hiploader

// The result is written in terms of the elements x and y.
#define __HIPLOADER_PACKED_OF(name, _Type, result)                                                  \
  __HIPLOADER_FUNCTION unsigned name(unsigned left, unsigned right) {                              \
    using Element = _Type;                                                                          \
    return __hiploader::per_element<Element>(left, right, [](int x, int y) { return result; });    \
  }
#define __HIPLOADER_PACKED(name, sign, result) \
  __HIPLOADER_PACKED_OF(name##2, sign short, result) __HIPLOADER_PACKED_OF(name##4, sign char, result)
#define __HIPLOADER_PACKED_BOTH(before, after, result) \
  __HIPLOADER_PACKED(before##s##after, signed, result) __HIPLOADER_PACKED(before##u##after, unsigned, result)
#define __HIPLOADER_PACKED_ORDER(name, op) \
  __HIPLOADER_PACKED_BOTH(__vcmp##name, , -(x op y)) __HIPLOADER_PACKED_BOTH(__vset##name, , x op y)

__HIPLOADER_PACKED(__vadd, signed, x + y)
__HIPLOADER_PACKED(__vsub, signed, x - y)
__HIPLOADER_PACKED_BOTH(__vadd, s, __hiploader::saturated<Element>(x + y))
__HIPLOADER_PACKED_BOTH(__vsub, s, __hiploader::saturated<Element>(x - y))
__HIPLOADER_PACKED_BOTH(__vabsdiff, , abs(x - y))
__HIPLOADER_PACKED_BOTH(__vavg, , (x + y + (x + y >= 0)) >> 1)
__HIPLOADER_PACKED(__vhaddu, unsigned, (x + y) >> 1)
__HIPLOADER_PACKED_BOTH(__vmin, , x < y ? x : y)
__HIPLOADER_PACKED_BOTH(__vmax, , x > y ? x : y)
__HIPLOADER_PACKED(__vcmpeq, signed, -(x == y)) __HIPLOADER_PACKED(__vseteq, signed, x == y)
__HIPLOADER_PACKED(__vcmpne, signed, -(x != y)) __HIPLOADER_PACKED(__vsetne, signed, x != y)
__HIPLOADER_PACKED_ORDER(lt, <) __HIPLOADER_PACKED_ORDER(le, <=) __HIPLOADER_PACKED_ORDER(gt, >) __HIPLOADER_PACKED_ORDER(ge, >=)

#define __HIPLOADER_PACKED_DERIVED(count, Element)                                                             \
  __HIPLOADER_FUNCTION unsigned __vneg##count(unsigned x) { return __vsub##count(0, x); }                      \
  __HIPLOADER_FUNCTION unsigned __vnegss##count(unsigned x) { return __vsubss##count(0, x); }                  \
  __HIPLOADER_FUNCTION unsigned __vabs##count(unsigned x) { return __vabsdiffs##count(0, x); }                 \
  __HIPLOADER_FUNCTION unsigned __vabsss##count(unsigned x) { return __vmaxs##count(x, __vnegss##count(x)); }  \
  __HIPLOADER_FUNCTION unsigned __vsads##count(unsigned x, unsigned y) {                                       \
    return __hiploader::packed_dot<Element, unsigned char>(__vabsdiffs##count(x, y), 0x01010101, 0, 0);        \
  }                                                                                                            \
  __HIPLOADER_FUNCTION unsigned __vsadu##count(unsigned x, unsigned y) {                                       \
    return __hiploader::packed_dot<Element, unsigned char>(__vabsdiffu##count(x, y), 0x01010101, 0, 0);        \
  }
__HIPLOADER_PACKED_DERIVED(2, unsigned short)
__HIPLOADER_PACKED_DERIVED(4, unsigned char)
