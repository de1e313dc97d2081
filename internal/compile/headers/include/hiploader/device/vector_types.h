// The vector types, from char1 to double4: plain structs with CUDA's sizes and alignments.
#pragma once

#include "../cpu/execution.h"
#include "traits.h"
#include "unsupported.h"

// On AMD, the member data has the elements again, as one of the compiler's own vectors.
#ifdef __HIPLOADER_AMD_DIALECT__
#define __HIPLOADER_FIELDS(name, Element, count, ...)                                                              \
  typedef Element Native_vec_ __attribute__((vector_size(count * sizeof(Element)), aligned(sizeof(Element))));     \
  union { struct { Element __VA_ARGS__; }; Native_vec_ data; };                                                    \
  __HIPLOADER_VECTOR_MEMBERS(name, Element, count)
#else
#define __HIPLOADER_FIELDS(name, Element, count, ...) Element __VA_ARGS__;
#endif

#define __HIPLOADER_VECTORS_BUT_3(name, Element)                                                          \
  struct name##1 { __HIPLOADER_FIELDS(name, Element, 1, x) };                                             \
  struct alignas(2 * sizeof(Element)) name##2 { __HIPLOADER_FIELDS(name, Element, 2, x, y) };             \
  struct alignas(sizeof(Element) < 4 ? 4 * sizeof(Element) : 16) name##4 {                                \
    __HIPLOADER_FIELDS(name, Element, 4, x, y, z, w)                                                      \
  };                                                                                                      \
  template <int = 0> constexpr name##1 make_##name##1(Element x) { return {x}; }                          \
  template <int = 0> constexpr name##2 make_##name##2(Element x, Element y) { return {x, y}; }            \
  template <int = 0> constexpr name##3 make_##name##3(Element x, Element y, Element z) { return {x, y, z}; } \
  template <int = 0> constexpr name##4 make_##name##4(Element x, Element y, Element z, Element w) { return {x, y, z, w}; }
#define __HIPLOADER_VECTORS(name, Element)                                             \
  struct name##3 { Element x, y, z; __HIPLOADER_VECTOR_MEMBERS(name, Element, 3) };    \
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

// g++ would ignore the attribute, and leave a scalar.
#ifndef __clang__
#define ext_vector_type(count) __HIPLOADER_REFUSE("ext_vector_type needs clang++ on the CPU device: set CXX=clang++")
#endif
