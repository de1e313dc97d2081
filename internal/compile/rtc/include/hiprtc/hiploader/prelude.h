// Comes before every program, and gives hiprtc what NVRTC has built in.
#pragma once

#include <hiploader/c_library.h>
#include <hiploader/device/coordinates.h>

#ifndef offsetof
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif

#ifndef assert
#ifdef NDEBUG
#define assert(condition) static_cast<void>(0)
#else
#define assert(condition) \
  ((condition) ? static_cast<void>(0) : __assert_fail(#condition, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
#endif

__device__ inline void __trap() { __builtin_trap(); }

// The forms with a mask are absent from ROCm 6, and in ROCm 7 refuse CUDA's
// 32-bit masks. The lanes of a wavefront run together, so only votes need theirs.
__device__ inline unsigned long long __hiploader_lanes(unsigned long long mask) { return mask; }
__device__ inline unsigned long long __hiploader_lanes(unsigned long mask) { return mask; }
__device__ inline unsigned long long __hiploader_lanes(unsigned mask) { return mask == ~0u ? ~0ull : mask; }
__device__ inline unsigned long long __hiploader_lanes(int mask) { return __hiploader_lanes(static_cast<unsigned>(mask)); }

#define __activemask() __ballot(1)
#define __shfl_sync(mask, ...) (static_cast<void>(mask), __shfl(__VA_ARGS__))
#define __shfl_up_sync(mask, ...) (static_cast<void>(mask), __shfl_up(__VA_ARGS__))
#define __shfl_down_sync(mask, ...) (static_cast<void>(mask), __shfl_down(__VA_ARGS__))
#define __shfl_xor_sync(mask, ...) (static_cast<void>(mask), __shfl_xor(__VA_ARGS__))
#define __ballot_sync(mask, predicate) (__ballot(predicate) & __hiploader_lanes(mask))
#define __any_sync(mask, predicate) static_cast<int>(__ballot_sync(mask, predicate) != 0)
#define __all_sync(mask, predicate) static_cast<int>(__ballot_sync(mask, !(predicate)) == 0)

__device__ inline void __hiploader_syncwarp(unsigned long long = 0) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
#define __syncwarp __hiploader_syncwarp
