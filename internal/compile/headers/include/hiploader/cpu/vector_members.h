// What AMD's vector types have and CUDA's lack. Constructors rule out some of CUDA's ways to
// initialise them, so a source gets these only if it does not compile without.
#pragma once
#pragma GCC system_header

#ifdef __HIPLOADER_AMD_DIALECT__

#define __HIPLOADER_FROM_NUMBER template <class _Number, class = decltype(static_cast<value_type>(_Number()))> constexpr explicit

#define __HIPLOADER_CONSTRUCTORS_1(Vector, Element) \
  constexpr Vector(Element x) : x(x) {}             \
  __HIPLOADER_FROM_NUMBER Vector(_Number x) : x(x) {}
#define __HIPLOADER_CONSTRUCTORS_2(Vector, Element)            \
  __HIPLOADER_FROM_NUMBER Vector(_Number all) : x(all), y(all) {} \
  constexpr Vector(Element x, Element y) : x(x), y(y) {}
#define __HIPLOADER_CONSTRUCTORS_3(Vector, Element)                    \
  __HIPLOADER_FROM_NUMBER Vector(_Number all) : x(all), y(all), z(all) {} \
  constexpr Vector(Element x, Element y, Element z) : x(x), y(y), z(z) {}
#define __HIPLOADER_CONSTRUCTORS_4(Vector, Element)                            \
  __HIPLOADER_FROM_NUMBER Vector(_Number all) : x(all), y(all), z(all), w(all) {} \
  constexpr Vector(Element x, Element y, Element z, Element w) : x(x), y(y), z(z), w(w) {}

#define __HIPLOADER_VECTOR_MEMBERS(name, Element, count)                               \
  using value_type = Element;                                                          \
  name##count() = default;                                                             \
  __HIPLOADER_CONSTRUCTORS_##count(name##count, Element)                               \
  Element& operator[](unsigned long i) { return reinterpret_cast<Element*>(this)[i]; } \
  const Element& operator[](unsigned long i) const { return reinterpret_cast<const Element*>(this)[i]; }

#else
#define __HIPLOADER_VECTOR_MEMBERS(name, Element, count)
#endif
