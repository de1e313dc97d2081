// What only HIP on AMD has, where it means the same on any device.
#pragma once

#include "atomics.h"
#include "memory.h"
#include "warp.h"

__HIPLOADER_FUNCTION unsigned long long __bitextract_u64(unsigned long long x, unsigned offset, unsigned width) {
  return x >> offset % 64 & ((1ULL << width % 64) - 1);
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
__HIPLOADER_FUNCTION unsigned long long __ballot64(int vote, int line = __builtin_LINE()) { return __ballot(vote, line); }
__HIPLOADER_FUNCTION long long __clock() { return clock64(); }
__HIPLOADER_FUNCTION long long __clock64() { return clock64(); }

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
  __atomic_compare_exchange_n(address, expected, x, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
#define __hip_atomic_compare_exchange_weak __hip_atomic_compare_exchange_strong

#define __HIP_ARCH_HAS_3DGRID__ 1
#define __HIP_ARCH_HAS_DOUBLES__ 1
#define __HIP_ARCH_HAS_FLOAT_ATOMIC_ADD__ 1
#define __HIP_ARCH_HAS_GLOBAL_FLOAT_ATOMIC_EXCH__ 1
#define __HIP_ARCH_HAS_GLOBAL_INT32_ATOMICS__ 1
#define __HIP_ARCH_HAS_GLOBAL_INT64_ATOMICS__ 1
#define __HIP_ARCH_HAS_SHARED_FLOAT_ATOMIC_EXCH__ 1
#define __HIP_ARCH_HAS_SHARED_INT32_ATOMICS__ 1
#define __HIP_ARCH_HAS_SHARED_INT64_ATOMICS__ 1
#define __HIP_ARCH_HAS_SYNC_THREAD_EXT__ 1
#define __HIP_ARCH_HAS_THREAD_FENCE_SYSTEM__ 1
#define __HIP_ARCH_HAS_WARP_BALLOT__ 1
#define __HIP_ARCH_HAS_WARP_FUNNEL_SHIFT__ 1
#define __HIP_ARCH_HAS_WARP_SHUFFLE__ 1
#define __HIP_ARCH_HAS_WARP_VOTE__ 1
