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

#ifdef __HIPLOADER_AMD_DIALECT__
#include <hiploader/host/amd_dialect.h>
#endif

// In two steps, so that one macro can stand for several arguments.
#define hipLaunchKernelGGL(kernel, ...) kernel HIPLOADER_CONFIGURED(__VA_ARGS__)
#define HIPLOADER_CONFIGURED(grid, block, sharedBytes, stream, ...) <<<(grid), (block), (sharedBytes), (stream)>>>(__VA_ARGS__)
#endif
#endif

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#ifndef HIP_DYNAMIC_SHARED
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#endif
