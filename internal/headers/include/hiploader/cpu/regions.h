// What a kernel that is cut at its barriers keeps from one loop over its threads
// to the next. A failed assertion here only makes it be compiled again, uncut.
#pragma once
#pragma GCC system_header

#include "state.h"

namespace __hiploader {

template <class Type>
constexpr bool scalar_or_fail() {
  static_assert(!__is_class(Type) && !__is_union(Type));
  return true;
}
template <class Type>
constexpr bool require_scalar = scalar_or_fail<Type>();

// One variable, for each thread.
template <class Pointer>
struct Private;

template <class Type>
struct Private<Type*> {
  static_assert(sizeof(Type) <= 1024);
  // It is moved here from where it was made, so it must not point into itself.
  static_assert(__is_trivially_copyable(Type) && (__has_trivial_constructor(Type) || alignof(Type) < alignof(void*)));

  alignas(64) alignas(Type) char bytes[max_threads * sizeof(Type)];

  __HIPLOADER_INLINE Type& at(unsigned long rank) { return ((Type*)bytes)[rank]; }

  __HIPLOADER_INLINE void put(unsigned long rank, const Type& value) {
    if constexpr (__is_trivially_assignable(Type&, const Type&)) at(rank) = value;
    else __builtin_memcpy(bytes + rank * sizeof(Type), (const void*)__builtin_addressof(value), sizeof(Type));
  }
};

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
