// The vector types, from char1 to double4: plain structs with CUDA's sizes and alignments.
#pragma once

#include "../cpu/execution.h"
#include "traits.h"

#define __HIPLOADER_VECTORS_BUT_3(name, Element)                                                          \
  struct name##1 { Element x; };                                                                          \
  struct alignas(2 * sizeof(Element)) name##2 { Element x, y; };                                          \
  struct alignas(sizeof(Element) < 4 ? 4 * sizeof(Element) : 16) name##4 { Element x, y, z, w; };         \
  template <int = 0> constexpr name##1 make_##name##1(Element x) { return {x}; }                          \
  template <int = 0> constexpr name##2 make_##name##2(Element x, Element y) { return {x, y}; }            \
  template <int = 0> constexpr name##3 make_##name##3(Element x, Element y, Element z) { return {x, y, z}; } \
  template <int = 0> constexpr name##4 make_##name##4(Element x, Element y, Element z, Element w) { return {x, y, z, w}; }
#define __HIPLOADER_VECTORS(name, Element) \
  struct name##3 { Element x, y, z; };     \
  __HIPLOADER_VECTORS_BUT_3(name, Element)

__HIPLOADER_VECTORS(char, signed char)
__HIPLOADER_VECTORS(uchar, unsigned char)
__HIPLOADER_VECTORS(short, short)
__HIPLOADER_VECTORS(ushort, unsigned short)
__HIPLOADER_VECTORS(int, int)
__HIPLOADER_VECTORS_BUT_3(uint, unsigned)  // uint3 is the type of threadIdx
__HIPLOADER_VECTORS(long, long)
__HIPLOADER_VECTORS(ulong, unsigned long)
__HIPLOADER_VECTORS(longlong, long long)
__HIPLOADER_VECTORS(ulonglong, unsigned long long)
__HIPLOADER_VECTORS(float, float)
__HIPLOADER_VECTORS(double, double)

#include "vector_operators.h"
