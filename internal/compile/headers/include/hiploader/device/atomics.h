// Atomic operations. Each returns the old value. The _block and _system forms are the same, since
// all memory is the host's.
#pragma once

#include "math.h"

namespace __hiploader {

template <class Number> using if_number = if_true<__hip_internal::is_arithmetic<Number>, Number>;
template <class Number> using if_integer = if_true<__hip_internal::is_integral<Number>, Number>;

template <class Value> inline bool swap_if_same(Value* address, Value& expected, Value desired) {
  return __atomic_compare_exchange(address, &expected, &desired, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

// Replaces *address by combine(*address, operand).
template <class Value, class Combine> inline Value atomic_update(Value* address, Value operand, Combine combine) {
  Value old;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  while (!swap_if_same<Value>(address, old, combine(old, operand))) {
  }
  return old;
}

struct Add { template <class Value> Value operator()(Value x, Value y) const { return x + y; } };

template <class Integer> inline if_integer<Integer> atomic_add(Integer* address, Integer x) {
  return __atomic_fetch_add(address, x, __ATOMIC_ACQ_REL);
}
template <class _Real> inline if_real<_Real, _Real> atomic_add(_Real* address, _Real x) {
  return atomic_update(address, x, Add());
}

template <class Value> inline Value atomic_exchange(Value* address, Value x) {
  __atomic_exchange(address, &x, &x, __ATOMIC_ACQ_REL);
  return x;
}

template <class Value> inline Value atomic_compare_and_swap(Value* address, Value expected, Value desired) {
  swap_if_same(address, expected, desired);
  return expected;
}

template <class Number> inline Number wrapping_increment(Number old, Number limit) { return old >= limit ? 0 : old + 1; }
template <class Number> inline Number wrapping_decrement(Number old, Number limit) { return old == 0 || old > limit ? limit : old - 1; }

}  // namespace __hiploader

#define __HIPLOADER_ATOMIC(name, if_allowed, result)                                                             \
  template <int = 0, class Number>                                                                               \
  inline __hiploader::if_allowed<Number> name(Number* address, __hiploader::given<Number> x) { return result; }

#define __HIPLOADER_ATOMICS(scope)                                                                                          \
  __HIPLOADER_ATOMIC(atomicAdd##scope, if_number, __hiploader::atomic_add(address, x))                                      \
  __HIPLOADER_ATOMIC(atomicSub##scope, if_number, __hiploader::atomic_add(address, Number(-x)))                             \
  __HIPLOADER_ATOMIC(atomicExch##scope, if_number, __hiploader::atomic_exchange(address, x))                                \
  __HIPLOADER_ATOMIC(atomicMin##scope, if_number, __hiploader::atomic_update(address, x, __hiploader::lesser<Number>))      \
  __HIPLOADER_ATOMIC(atomicMax##scope, if_number, __hiploader::atomic_update(address, x, __hiploader::greater<Number>))     \
  __HIPLOADER_ATOMIC(atomicInc##scope, if_integer,                                                                          \
                     __hiploader::atomic_update(address, x, __hiploader::wrapping_increment<Number>))                       \
  __HIPLOADER_ATOMIC(atomicDec##scope, if_integer,                                                                          \
                     __hiploader::atomic_update(address, x, __hiploader::wrapping_decrement<Number>))                       \
  __HIPLOADER_ATOMIC(atomicAnd##scope, if_integer, __atomic_fetch_and(address, x, __ATOMIC_ACQ_REL))                        \
  __HIPLOADER_ATOMIC(atomicOr##scope, if_integer, __atomic_fetch_or(address, x, __ATOMIC_ACQ_REL))                          \
  __HIPLOADER_ATOMIC(atomicXor##scope, if_integer, __atomic_fetch_xor(address, x, __ATOMIC_ACQ_REL))                        \
  template <int = 0, class Number>                                                                                          \
  inline __hiploader::if_number<Number> atomicCAS##scope(Number* address, __hiploader::given<Number> expected,              \
                                                         __hiploader::given<Number> desired) {                              \
    return __hiploader::atomic_compare_and_swap(address, expected, desired);                                                \
  }
__HIPLOADER_ATOMICS()
__HIPLOADER_ATOMICS(_block)
__HIPLOADER_ATOMICS(_system)

__HIPLOADER_ATOMIC(unsafeAtomicAdd, if_number, atomicAdd(address, x))
__HIPLOADER_ATOMIC(safeAtomicAdd, if_number, atomicAdd(address, x))
__HIPLOADER_ATOMIC(unsafeAtomicMin, if_number, atomicMin(address, x))
__HIPLOADER_ATOMIC(unsafeAtomicMax, if_number, atomicMax(address, x))
__HIPLOADER_ATOMIC(safeAtomicMin, if_number, atomicMin(address, x))
__HIPLOADER_ATOMIC(safeAtomicMax, if_number, atomicMax(address, x))
__HIPLOADER_FUNCTION void atomicAddNoRet(float* address, float x) { atomicAdd(address, x); }
