// HIP's element-wise operators for CUDA's vector types. They are templates, so that operators which
// a program defines for itself win. This file needs only the types, and also serves NVRTC and nvcc.
#pragma once

namespace __hiploader {

template <class Vector> struct VectorTraits {};
template <class Element, unsigned Count> struct VectorOf {};

#define __HIPLOADER_VECTOR_TRAITS(name, count)     \
  template <> struct VectorTraits<name##count> {   \
    using Vector = name##count;                    \
    using Element = decltype(name##count::x);      \
    using Truth = bool;                            \
    enum { size = count };                         \
  };                                               \
  template <> struct VectorOf<decltype(name##count::x), count> { using Vector = name##count; };
#define __HIPLOADER_VECTOR_FAMILY(name) \
  __HIPLOADER_VECTOR_TRAITS(name, 1) __HIPLOADER_VECTOR_TRAITS(name, 2) __HIPLOADER_VECTOR_TRAITS(name, 3) __HIPLOADER_VECTOR_TRAITS(name, 4)
__HIPLOADER_VECTOR_FAMILY(char) __HIPLOADER_VECTOR_FAMILY(uchar) __HIPLOADER_VECTOR_FAMILY(short) __HIPLOADER_VECTOR_FAMILY(ushort)
__HIPLOADER_VECTOR_FAMILY(int) __HIPLOADER_VECTOR_FAMILY(uint) __HIPLOADER_VECTOR_FAMILY(long) __HIPLOADER_VECTOR_FAMILY(ulong)
__HIPLOADER_VECTOR_FAMILY(longlong) __HIPLOADER_VECTOR_FAMILY(ulonglong) __HIPLOADER_VECTOR_FAMILY(float) __HIPLOADER_VECTOR_FAMILY(double)

template <unsigned Count> struct VectorOf<char, Count> : VectorOf<signed char, Count> {};

template <class Vector> using if_vector = typename VectorTraits<Vector>::Vector;
template <class Vector> using ElementOf = typename VectorTraits<Vector>::Element;

template <class Vector> __host__ __device__ inline ElementOf<Vector>& element(Vector& vector, int i) {
  return reinterpret_cast<ElementOf<Vector>*>(&vector)[i];
}

template <class Vector> __host__ __device__ inline Vector broadcast(ElementOf<Vector> x) {
  Vector vector;
  for (int i = 0; i < VectorTraits<Vector>::size; i++) element(vector, i) = x;
  return vector;
}

}  // namespace __hiploader

template <class Element, unsigned Count> using HIP_vector_type = typename __hiploader::VectorOf<Element, Count>::Vector;

#define __HIPLOADER_VECTOR_OPERATOR template <int = 0, class Vector> __host__ __device__ inline

#define __HIPLOADER_VECTOR_BINARY(op, assign)                                                                        \
  __HIPLOADER_VECTOR_OPERATOR __hiploader::if_vector<Vector>& operator assign(Vector& x, Vector y) {                 \
    for (int i = 0; i < __hiploader::VectorTraits<Vector>::size; i++)                                                \
      __hiploader::element(x, i) assign __hiploader::element(y, i);                                                  \
    return x;                                                                                                        \
  }                                                                                                                  \
  __HIPLOADER_VECTOR_OPERATOR Vector& operator assign(Vector& x, __hiploader::ElementOf<Vector> y) {                 \
    return operator assign<0>(x, __hiploader::broadcast<Vector>(y));                                                 \
  }                                                                                                                  \
  __HIPLOADER_VECTOR_OPERATOR __hiploader::if_vector<Vector> operator op(Vector x, Vector y) {                       \
    return operator assign<0>(x, y);                                                                                 \
  }                                                                                                                  \
  __HIPLOADER_VECTOR_OPERATOR Vector operator op(Vector x, __hiploader::ElementOf<Vector> y) {                       \
    return operator assign<0>(x, y);                                                                                 \
  }                                                                                                                  \
  __HIPLOADER_VECTOR_OPERATOR Vector operator op(__hiploader::ElementOf<Vector> x, Vector y) {                       \
    return operator op<0>(__hiploader::broadcast<Vector>(x), y);                                                     \
  }
__HIPLOADER_VECTOR_BINARY(+, +=) __HIPLOADER_VECTOR_BINARY(-, -=) __HIPLOADER_VECTOR_BINARY(*, *=) __HIPLOADER_VECTOR_BINARY(/, /=)
__HIPLOADER_VECTOR_BINARY(%, %=) __HIPLOADER_VECTOR_BINARY(&, &=) __HIPLOADER_VECTOR_BINARY(|, |=) __HIPLOADER_VECTOR_BINARY(^, ^=)
__HIPLOADER_VECTOR_BINARY(<<, <<=) __HIPLOADER_VECTOR_BINARY(>>, >>=)

#define __HIPLOADER_VECTOR_UNARY(op)                                                 \
  __HIPLOADER_VECTOR_OPERATOR __hiploader::if_vector<Vector> operator op(Vector x) { \
    for (int i = 0; i < __hiploader::VectorTraits<Vector>::size; i++)                \
      __hiploader::element(x, i) = op __hiploader::element(x, i);                    \
    return x;                                                                        \
  }
__HIPLOADER_VECTOR_UNARY(+) __HIPLOADER_VECTOR_UNARY(-) __HIPLOADER_VECTOR_UNARY(~)

#define __HIPLOADER_VECTOR_STEP(op, assign)                                                                             \
  __HIPLOADER_VECTOR_OPERATOR __hiploader::if_vector<Vector>& operator op(Vector& x) { return operator assign<0>(x, 1); } \
  __HIPLOADER_VECTOR_OPERATOR __hiploader::if_vector<Vector> operator op(Vector& x, int) {                              \
    const Vector before = x;                                                                                            \
    return operator op<0>(x), before;                                                                                   \
  }
__HIPLOADER_VECTOR_STEP(++, +=) __HIPLOADER_VECTOR_STEP(--, -=)

__HIPLOADER_VECTOR_OPERATOR typename __hiploader::VectorTraits<Vector>::Truth operator==(Vector x, Vector y) {
  for (int i = 0; i < __hiploader::VectorTraits<Vector>::size; i++)
    if (__hiploader::element(x, i) != __hiploader::element(y, i)) return false;
  return true;
}
__HIPLOADER_VECTOR_OPERATOR typename __hiploader::VectorTraits<Vector>::Truth operator!=(Vector x, Vector y) { return !operator==<0>(x, y); }

#define __HIPLOADER_VECTOR_RELATION(op)                                                                 \
  __HIPLOADER_VECTOR_OPERATOR bool operator op(Vector x, __hiploader::ElementOf<Vector> y) {            \
    return operator op<0>(x, __hiploader::broadcast<Vector>(y));                                        \
  }                                                                                                     \
  __HIPLOADER_VECTOR_OPERATOR bool operator op(__hiploader::ElementOf<Vector> x, Vector y) { return operator op<0>(y, x); }
__HIPLOADER_VECTOR_RELATION(==) __HIPLOADER_VECTOR_RELATION(!=)
