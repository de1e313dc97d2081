// Comes before every program, and gives NVRTC what hiprtc has built in.
#pragma once

#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_NVIDIA__ 1

// NVRTC's own ptrdiff_t is always long.
#if __HIPRTC_PTRDIFF_T_IS_LONG_LONG__ == 1
#define ptrdiff_t __hiploader_ptrdiff_t
typedef long long ptrdiff_t;
#endif

// The toolkit's headers define some of the same macros, in other words.
#pragma nv_diag_suppress 47
#include <hiploader/c_library.h>
#include <hiploader/coordinates.h>
#include <hiploader/device/traits.h>

#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define HIP_KERNEL_NAME(...) __VA_ARGS__

__device__ inline void abort() { __trap(); }

__device__ inline unsigned __lane_id() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

// HIP's forms without a mask take in the lanes that are running.
#if __CUDA_ARCH__ >= 700
#define __HIPLOADER_SHUFFLE(name)                                                \
  template <class T> __device__ inline T name(T value, int lane, int width = 32) { \
    return name##_sync(__activemask(), value, lane, width);                      \
  }
__HIPLOADER_SHUFFLE(__shfl)
__HIPLOADER_SHUFFLE(__shfl_up)
__HIPLOADER_SHUFFLE(__shfl_down)
__HIPLOADER_SHUFFLE(__shfl_xor)
#undef __HIPLOADER_SHUFFLE
#endif

// NVRTC declares the votes, only to deprecate them.
#define __ballot __hiploader_ballot
#define __any __hiploader_any
#define __all __hiploader_all
__device__ inline unsigned long long __ballot(int predicate) { return __ballot_sync(__activemask(), predicate); }
__device__ inline int __any(int predicate) { return __any_sync(__activemask(), predicate); }
__device__ inline int __all(int predicate) { return __all_sync(__activemask(), predicate); }
