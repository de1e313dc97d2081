// HIP's kernel language and runtime calls, on the CPU device and on NVIDIA.
#pragma once

#if defined(__HIPCC_RTC__) || defined(__CUDACC_RTC__)
#include <hiploader/device.h>
#else
#include <hip/hip_runtime_api.h>
#ifdef __cplusplus
// Programs count on the headers that hipcc and nvcc bring along.
#include <hiploader/device.h>
#include <math.h>

#include <algorithm>
#include <cassert>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

// AMD's header brings these too. They take long to read, so only a source that fails without gets them.
#ifdef __HIPLOADER_AMD_DIALECT__
#include <array>
#include <chrono>
#include <limits>
#include <memory>
#include <string>
#include <thread>
#include <tuple>
#endif

#define hipLaunchKernelGGL(kernel, grid, block, sharedBytes, stream, ...) \
  kernel<<<(grid), (block), (sharedBytes), (stream)>>>(__VA_ARGS__)
#endif
#endif

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#ifndef HIP_DYNAMIC_SHARED
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#endif
