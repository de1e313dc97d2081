// Integer intrinsics. Unlike the compiler's builtins, all are defined for zero.
#pragma once

#include "vector_types.h"

__HIPLOADER_FUNCTION int __popc(unsigned x) { return __builtin_popcount(x); }
__HIPLOADER_FUNCTION int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__HIPLOADER_FUNCTION int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__HIPLOADER_FUNCTION int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__HIPLOADER_FUNCTION int __ffs(int x) { return __builtin_ffs(x); }
__HIPLOADER_FUNCTION int __ffsll(long long x) { return __builtin_ffsll(x); }

__HIPLOADER_FUNCTION unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(x);
}
__HIPLOADER_FUNCTION unsigned __brev(unsigned x) { return unsigned(__brevll(x) >> 32); }

// The position of the offset-th set bit, counting up or down from base.
__HIPLOADER_FUNCTION unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base & 1 ? base : ~0u;
  int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step)
    if ((mask >> bit & 1) && (offset -= step) == 0) return bit;
  return ~0u;
}

__HIPLOADER_FUNCTION int __mul24(int x, int y) { return int(1LL * (int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8)); }
__HIPLOADER_FUNCTION unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
__HIPLOADER_FUNCTION int __mulhi(int x, int y) { return int(1LL * x * y >> 32); }
__HIPLOADER_FUNCTION unsigned __umulhi(unsigned x, unsigned y) { return unsigned(1ULL * x * y >> 32); }
__HIPLOADER_FUNCTION long long __mul64hi(long long x, long long y) { return __int128_t(x) * y >> 64; }
__HIPLOADER_FUNCTION unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return __uint128_t(x) * y >> 64; }

__HIPLOADER_FUNCTION int __hadd(int x, int y) { return int((0LL + x + y) >> 1); }
__HIPLOADER_FUNCTION int __rhadd(int x, int y) { return int((1LL + x + y) >> 1); }
__HIPLOADER_FUNCTION unsigned __uhadd(unsigned x, unsigned y) { return unsigned((0ULL + x + y) >> 1); }
__HIPLOADER_FUNCTION unsigned __urhadd(unsigned x, unsigned y) { return unsigned((1ULL + x + y) >> 1); }
__HIPLOADER_FUNCTION unsigned __sad(int x, int y, unsigned z) { return z + (x > y ? unsigned(x) - y : unsigned(y) - x); }
__HIPLOADER_FUNCTION unsigned __usad(unsigned x, unsigned y, unsigned z) { return z + (x > y ? x - y : y - x); }

namespace __hiploader {
constexpr unsigned long long joined(unsigned low, unsigned high) { return 1ULL * high << 32 | low; }

// The dot product of x's elements with as many of y's, from y's byte first.
template <class Left, class Right> inline unsigned packed_dot(unsigned x, unsigned y, int first, unsigned sum) {
  for (unsigned i = 0; i < 4 / sizeof(Left); i++) sum += Left(x >> 8 * sizeof(Left) * i) * Right(y >> 8 * (first + i));
  return sum;
}
}  // namespace __hiploader

__HIPLOADER_FUNCTION unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return unsigned(__hiploader::joined(low, high) << (shift & 31) >> 32);
}
__HIPLOADER_FUNCTION unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return unsigned(__hiploader::joined(low, high) >> (shift & 31));
}
__HIPLOADER_FUNCTION unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift > 31 ? low : __funnelshift_l(low, high, shift);
}
__HIPLOADER_FUNCTION unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift > 31 ? high : __funnelshift_r(low, high, shift);
}

__HIPLOADER_FUNCTION unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (__hiploader::joined(low, high) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

#define __HIPLOADER_PACKED_DOT(name, first, Element, Vector)                                                     \
  __HIPLOADER_FUNCTION int name(int x, int y, int sum) {                                                         \
    return __hiploader::packed_dot<signed Element, signed char>(x, y, first, sum);                               \
  }                                                                                                              \
  __HIPLOADER_FUNCTION unsigned name(unsigned x, unsigned y, unsigned sum) {                                     \
    return __hiploader::packed_dot<unsigned Element, unsigned char>(x, y, first, sum);                           \
  }                                                                                                              \
  __HIPLOADER_FUNCTION int name(Vector x, char4 y, int sum) {                                                    \
    return name(__hiploader::bit_cast<int>(x), __hiploader::bit_cast<int>(y), sum);                              \
  }                                                                                                              \
  __HIPLOADER_FUNCTION unsigned name(u##Vector x, uchar4 y, unsigned sum) {                                      \
    return name(__hiploader::bit_cast<unsigned>(x), __hiploader::bit_cast<unsigned>(y), sum);                    \
  }
__HIPLOADER_PACKED_DOT(__dp4a, 0, char, char4)
__HIPLOADER_PACKED_DOT(__dp2a_lo, 0, short, short2)
__HIPLOADER_PACKED_DOT(__dp2a_hi, 2, short, short2)
