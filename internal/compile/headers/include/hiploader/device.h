// What HIP device code may use without including anything.
#pragma once

#if defined(__NVCC__) || defined(__CUDACC_RTC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include "nvidia/device.h"
#else
#pragma GCC system_header

// Every compile for the CPU device reads these, so they include no C++ library header. They also
// use no name that a user is likely to define as a macro, such as T or N.
#include "cpu/execution.h"

#include "device/atomics.h"
#include "device/coordinates.h"
#include "device/fast_math.h"
#include "device/hip_extras.h"
#include "device/integer.h"
#include "device/libc.h"
#include "device/math.h"
#include "device/memory.h"
#include "device/packed.h"
#include "device/rounding.h"
#include "device/special_math.h"
#include "device/unsupported.h"
#include "device/vector_types.h"
#include "device/warp.h"
#endif
