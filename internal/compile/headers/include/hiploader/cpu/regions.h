// What a kernel that is cut at its barriers keeps from one loop over its threads
// to the next. A failed assertion here only makes it be compiled again, uncut.
#pragma once
#pragma GCC system_header

#include "state.h"

namespace __hiploader {
struct Slot {
  void* address;
};
}  // namespace __hiploader

// Placement new, without the cost of including <new>.
__HIPLOADER_INLINE void* operator new(__SIZE_TYPE__, __hiploader::Slot slot) { return slot.address; }
__HIPLOADER_INLINE void* operator new[](__SIZE_TYPE__, __hiploader::Slot slot) { return slot.address; }

namespace __hiploader {

template <class _Type>
constexpr bool scalar_or_fail() {
  static_assert(!__is_class(_Type) && !__is_union(_Type));
  return true;
}
template <class _Type>
constexpr bool require_scalar = scalar_or_fail<_Type>();

template <class _Type>
constexpr bool is_array = false;
template <class _Type, unsigned long Size>
constexpr bool is_array<_Type[Size]> = true;

template <unsigned Bytes, unsigned Alignment>
struct alignas(64) alignas(Alignment) Column {
  char bytes[max_threads * Bytes];
};

// A worker runs one kernel at a time, so all kernels share these. Each is a
// variable of its own so that the optimiser knows it to overlap nothing else.
template <unsigned Bytes, unsigned Alignment, int Number>
__HIPLOADER_STATE Column<Bytes, Alignment> column;

// False for a lambda, and for a struct with a reference: it might be to a variable of one region.
template <class _Type>
constexpr bool holds_no_reference(const volatile _Type*) {
  return __is_assignable(_Type&, const _Type&);
}
template <class _Type, unsigned long Size>
constexpr bool holds_no_reference(const volatile _Type (*)[Size]) {
  return holds_no_reference((const volatile _Type*)nullptr);
}

template <class _Type>
__HIPLOADER_INLINE const _Type& as_const(const _Type& value) {
  return value;
}

// A kernel's Numberth variable, for each thread.
template <class _Type, int Number>
struct Private {
  static_assert(sizeof(_Type) <= 1024 && __has_trivial_destructor(_Type) && holds_no_reference((_Type*)nullptr));
  using Element = _Type;

  static __HIPLOADER_INLINE Slot slot(unsigned long rank) { return {(void*)__builtin_addressof(at(rank))}; }

  static __HIPLOADER_INLINE _Type& at(unsigned long rank) {
    return ((_Type*)column<sizeof(_Type), alignof(_Type), Number>.bytes)[rank];
  }

  static __HIPLOADER_INLINE void put(unsigned long rank, const _Type& value) {
    ::new (slot(rank)) _Type(value);
  }
};

template <int Number, class _Type>
Private<_Type, Number> private_like(_Type&) {
  return {};
}

// Unlike a sum that may wrap, a signed one lets the optimiser see that threads touch adjacent elements.
__HIPLOADER_INLINE constexpr int as_signed(unsigned value) { return value; }
template <class _Type>
__HIPLOADER_INLINE constexpr _Type as_signed(_Type value) {
  return value;
}

// The threads that have returned.
struct Departures {
  unsigned staying = blockDim.x * blockDim.y * blockDim.z;
  bool gone[max_threads];

  Departures() { __builtin_memset(gone, 0, staying); }
  __HIPLOADER_INLINE bool has(unsigned long rank) const { return gone[rank]; }
  __HIPLOADER_INLINE void add(unsigned long rank) { gone[rank] = true, --staying; }
  __HIPLOADER_INLINE bool all() const { return !staying; }
};

}  // namespace __hiploader
