// What only HIP on AMD has, where it means the same on any device.
#pragma once

#include "atomics.h"
#include "memory.h"
#include "vector_types.h"
#include "warp.h"

__HIPLOADER_FUNCTION unsigned long long __bitextract_u64(unsigned long long x, unsigned offset, unsigned width) {
  // As on AMD, the count wraps for a field that runs past the top bit.
  return width % 64 ? x << (64 - offset - width) % 64 >> (64 - width % 64) : 0;
}
__HIPLOADER_FUNCTION unsigned __bitextract_u32(unsigned x, unsigned offset, unsigned width) {
  return __bitextract_u64(x, offset % 32, width % 32);
}
__HIPLOADER_FUNCTION unsigned long long __bitinsert_u64(unsigned long long x, unsigned long long field, unsigned offset, unsigned width) {
  const unsigned long long mask = ((1ULL << width % 64) - 1) << offset % 64;
  return (x & ~mask) | (field << offset % 64 & mask);
}
__HIPLOADER_FUNCTION unsigned __bitinsert_u32(unsigned x, unsigned field, unsigned offset, unsigned width) {
  return __bitinsert_u64(x, field, offset % 32, width % 32);
}

__HIPLOADER_FUNCTION double powi(double x, int exponent) { return pow(x, exponent); }
__HIPLOADER_FUNCTION float powif(float x, int exponent) { return pow(x, exponent); }

// A double holds enough of the sum of 16-bit numbers to round it only once. With any other type among them, the result is a double.
#define __HIPLOADER_FLOAT16_MATH                                                                                                   \
  template <class _X, class _Y, class _Z, class = __hiploader::if_true<__hip_internal::is_one_of<_Float16, _X, _Y, _Z>, void>>     \
  inline auto fma(_X x, _Y y, _Z z) {                                                                                              \
    constexpr bool narrow = __hip_internal::is_same<void(_X, _Y, _Z), void(_Float16, _Float16, _Float16)>::value;                  \
    return typename __hip_internal::conditional<narrow, _Float16, double>::type(fma(double(x), double(y), double(z)));             \
  }                                                                                                                                \
  template <class _X> inline __hiploader::if_true<__hip_internal::is_same<_X, _Float16>, _X> pow(_X x, int exponent) {             \
    return powif(x, exponent);                                                                                                     \
  }
// On arm64, g++ 12 describes the type but has it only in C.
#if defined(__FLT16_MAX__) && (defined(__clang__) || !defined(__aarch64__) || __GNUC__ >= 13)
#define __HIPLOADER_HAS_FLOAT16
__HIPLOADER_FLOAT16_MATH
#endif

__HIPLOADER_FUNCTION unsigned long long __ballot64(int vote, int line = __builtin_LINE()) { return __ballot(vote, line); }
__HIPLOADER_FUNCTION long long __clock() { return clock64(); }
__HIPLOADER_FUNCTION long long __clock64() { return clock64(); }

namespace __hiploader {
// Adds to sum the dot product of two words that hold fields of that many bits.
template <class Integer, class Word> inline Integer packed_dot(Word a, Word b, int bits, Integer sum, bool saturate) {
  const auto field = [=](Word word, int at) { return 1LL * (Integer(bit_cast<unsigned>(word) << (32 - bits - at)) >> (32 - bits)); };
  long long total = sum;
  for (int at = 0; at < 32; at += bits) total += field(a, at) * field(b, at);
  const long long least = Integer(-1) < 0 ? INT32_MIN : 0;
  return saturate ? lesser(greater(total, least), least + UINT32_MAX) : total;
}
}  // namespace __hiploader

#define __HIPLOADER_MIXED_DOT(Integer, Word, bits)                                       \
  __HIPLOADER_FUNCTION Integer amd_mixed_dot(Word a, Word b, Integer sum, bool saturate) { \
    return __hiploader::packed_dot(a, b, bits, sum, saturate);                           \
  }
__HIPLOADER_MIXED_DOT(int, short2, 16) __HIPLOADER_MIXED_DOT(int, char4, 8) __HIPLOADER_MIXED_DOT(int, int, 4)
__HIPLOADER_MIXED_DOT(unsigned, ushort2, 16) __HIPLOADER_MIXED_DOT(unsigned, uchar4, 8) __HIPLOADER_MIXED_DOT(unsigned, unsigned, 4)

#define __AMDGCN_WAVEFRONT_SIZE __HIPLOADER_WARP_SIZE__
#define __AMDGCN_WAVEFRONT_SIZE__ __HIPLOADER_WARP_SIZE__
#define __builtin_amdgcn_wavefrontsize() warpSize
#define __builtin_amdgcn_s_barrier() __syncthreads()
#define __builtin_amdgcn_wave_barrier() static_cast<void>(__activemask())
#define __builtin_amdgcn_readlane(x, lane) __shfl(x, lane)
#define __builtin_amdgcn_readfirstlane(x) __shfl(x, __builtin_ctzll(__activemask()))
#define __builtin_amdgcn_ds_bpermute(address, x) __shfl(int(x), (address) / 4)
#define __builtin_amdgcn_mbcnt_lo(mask, base) (unsigned(base) + __builtin_popcount((mask) & unsigned(__lanemask_lt())))
#define __builtin_amdgcn_mbcnt_hi(mask, base) (unsigned(base) + __builtin_popcount((mask) & unsigned(1ULL * __lanemask_lt() >> 32)))
#define __builtin_amdgcn_fence(...) __threadfence()
#define __builtin_amdgcn_s_sleep(cycles) __nanosleep(cycles)
#define __builtin_amdgcn_sched_barrier(mask) static_cast<void>(mask)
#define __builtin_amdgcn_rcpf(x) (1 / float(x))

// Every scope is the whole system.
#ifndef __HIP_MEMORY_SCOPE_SYSTEM
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#endif

namespace __hiploader {
template <class Value> inline Value atomic_load(const Value* address) {
  Value x;
  __atomic_load(address, &x, __ATOMIC_ACQUIRE);
  return x;
}
template <class Value, class Plain> inline bool atomic_compare_exchange(Value* address, Plain* expected, given<Plain> x) {
  return __atomic_compare_exchange(address, expected, &x, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}
}  // namespace __hiploader

#define __hip_atomic_load(address, order, scope) __hiploader::atomic_load(address)
#define __hip_atomic_store(address, x, order, scope) static_cast<void>(atomicExch(address, x))
#define __hip_atomic_exchange(address, x, order, scope) atomicExch(address, x)
#define __hip_atomic_fetch_add(address, x, order, scope) atomicAdd(address, x)
#define __hip_atomic_fetch_sub(address, x, order, scope) atomicSub(address, x)
#define __hip_atomic_fetch_min(address, x, order, scope) atomicMin(address, x)
#define __hip_atomic_fetch_max(address, x, order, scope) atomicMax(address, x)
#define __hip_atomic_fetch_and(address, x, order, scope) atomicAnd(address, x)
#define __hip_atomic_fetch_or(address, x, order, scope) atomicOr(address, x)
#define __hip_atomic_fetch_xor(address, x, order, scope) atomicXor(address, x)
#define __hip_atomic_compare_exchange_strong(address, expected, x, order, failure, scope) \
  __hiploader::atomic_compare_exchange(address, expected, x)
#define __hip_atomic_compare_exchange_weak __hip_atomic_compare_exchange_strong

#define __HIPLOADER_HAS_FEATURE 1
#include "arch_features.h"
#define __HIP_ARCH_HAS_DYNAMIC_PARALLEL__ 0
#define __HIP_ARCH_HAS_SURFACE_FUNCS__ 0
