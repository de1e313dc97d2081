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

#pragma nv_diag_suppress 161  // it has pragmas for nvcc's host compiler
#include <hiploader/nvidia/device.h>
#pragma nv_diag_default 161

#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define HIP_KERNEL_NAME(...) __VA_ARGS__

__device__ inline void abort() { __trap(); }
