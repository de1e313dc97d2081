// What a kernel that is cut at its barriers keeps from one loop over its threads
// to the next, and what it asserts of its types. A kernel whose assertion fails is
// compiled again, with less assumed.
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
constexpr bool is_reference = false;
template <class _Type>
constexpr bool is_reference<_Type&> = true;
template <class _Type>
constexpr bool is_reference<_Type&&> = true;

template <class _Type>
constexpr bool is_array = false;
template <class _Type>
constexpr bool is_array<_Type[]> = true;
template <class _Type, unsigned long Size>
constexpr bool is_array<_Type[Size]> = true;

// For the type of an expression: its operators are the language's own.
template <class _Type>
constexpr bool is_built_in = !__is_class(_Type) && !__is_union(_Type);
template <class _Type>
constexpr bool is_built_in<_Type&> = is_built_in<_Type>;

template <class _Type>
constexpr bool is_scalar = is_built_in<_Type> && !is_array<_Type> && !is_reference<_Type>;

// For the type of an element.
template <class _Type>
constexpr bool is_value = false;
template <class _Type>
constexpr bool is_value<_Type&> = is_scalar<_Type>;

// For the type of a name in parentheses.
template <class _Type>
constexpr bool is_constant = !is_reference<_Type>;
template <class _Type>
constexpr bool is_constant<const _Type&> = true;
template <class _Type>
constexpr bool is_constant<const volatile _Type&> = false;

// A type that is assigned by copying its bytes has no reference in it.
template <class _Type>
constexpr bool holds_no_reference(const volatile _Type*) {
  return __is_trivially_assignable(_Type&, const _Type&) && __has_trivial_destructor(_Type);
}
template <class _Type, unsigned long Size>
constexpr bool holds_no_reference(const volatile _Type (*)[Size]) {
  return holds_no_reference((const volatile _Type*)nullptr);
}

// Whether a variable can outlive its region: nothing that it depends on ends there.
template <class _Type, bool Braced>
constexpr bool may_keep = sizeof(_Type) <= 1024 && holds_no_reference((_Type*)nullptr) && (!Braced || __is_trivial(_Type));
template <class _Type, bool Braced>
constexpr bool may_keep<_Type&, Braced> = false;
template <class _Type, bool Braced>
constexpr bool may_keep<_Type&&, Braced> = false;

template <unsigned Bytes, unsigned Alignment>
struct alignas(64) alignas(Alignment) Column {
  char bytes[max_threads * Bytes];
};

// A worker runs one kernel at a time, so all kernels share these. Each is a
// variable of its own so that the optimiser knows it to overlap nothing else.
template <unsigned Bytes, unsigned Alignment, int Number>
__HIPLOADER_STATE Column<Bytes, Alignment> column;

template <class _Type, bool Scalar>
struct LocalOf {
  using type = _Type;
};
template <class _Type>
struct LocalOf<_Type, false> {
  using type = _Type&;
};

// A kernel's Numberth variable, for each thread.
template <class _Type, int Number, unsigned Declared = alignof(_Type)>
struct Private {
  using Element = _Type;
  // What a region works on: a copy of a scalar, and anything else where it is.
  using Local = typename LocalOf<_Type, is_scalar<_Type>>::type;

  // Code counts on an array being aligned for vectors, as on a stack.
  static constexpr unsigned alignment = is_array<_Type> && sizeof(_Type) >= 16 && Declared < 16 ? 16 : Declared;
  static constexpr unsigned stride = (sizeof(_Type) + alignment - 1) & -alignment;

  static __HIPLOADER_INLINE _Type& at(unsigned long rank) {
    return *(_Type*)(column<stride, alignment, Number>.bytes + rank * stride);
  }
  static __HIPLOADER_INLINE Slot slot(unsigned long rank) { return {(void*)__builtin_addressof(at(rank))}; }
  static __HIPLOADER_INLINE void make(unsigned long rank, const _Type& value) { ::new (slot(rank)) _Type(value); }
  static __HIPLOADER_INLINE void save(unsigned long rank, const _Type& local) {
    if constexpr (is_scalar<_Type>) make(rank, local);
  }
};

// It stands in for a reference, which may_keep has refused, so that there is only that error.
template <class _Type, int Number, unsigned Declared>
struct Private<_Type&, Number, Declared> : Private<_Type, Number, Declared> {};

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
