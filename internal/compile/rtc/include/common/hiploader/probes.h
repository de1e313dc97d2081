// Follows the user's source, and puts the types of its kernels into lowered names.
// Its names are reserved ones, out of the reach of the user's macros.
#pragma once

#if __cplusplus >= 201402L
template <class _Type> __device__ char __hiploader_signature;
#else
template <class _Type> __global__ void __hiploader_signature() {}
#endif

struct __hiploader_deduce {
  template <class... _Params> static auto __type(void (*)(_Params...)) -> void (*)(_Params...);
};
template <class _Pointer> struct __hiploader_pointee;
template <class _Type> struct __hiploader_pointee<_Type*> { using __type = _Type; };

// A kernel's name is a guess, and a decoy makes sure that it is declared. As the
// decoy does not return void, deduction passes over it.
namespace __hiploader_decoys {}
#define __HIPLOADER_DECOY(name) \
  namespace __hiploader_decoys { int name(__hiploader_deduce); }
#define __HIPLOADER_SEARCH(scope) \
  namespace __hiploader_kernels { using namespace scope; }
__HIPLOADER_SEARCH(__hiploader_decoys)

// The type is int where the expression is no kernel.
#define __HIPLOADER_PROBE(scope, n, ...)                                                          \
  namespace scope {                                                                               \
  template <class _Deduce> auto __probe_##n(int) -> decltype(_Deduce::__type(&__VA_ARGS__)); \
  template <class _Deduce> int* __probe_##n(long);                                      \
  }                                                                                               \
  using __hiploader_type_##n = __hiploader_pointee<decltype(scope::__probe_##n<__hiploader_deduce>(0))>::__type;
#define __HIPLOADER_PROBE_KERNEL(n, name) __HIPLOADER_PROBE(__hiploader_kernels, n, name)
#define __HIPLOADER_PROBE_TEMPLATE(n, ...) __HIPLOADER_PROBE(__hiploader_templates, n, __VA_ARGS__)
