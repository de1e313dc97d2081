// The runtime calls on the CPU device.
#pragma once

// Programs stop with an #error unless one platform is named, and the types here are AMD's.
#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif

#ifdef __cplusplus
#include <hiploader/device.h>
#else
typedef struct dim3 {
  unsigned x, y, z;
} dim3;
#endif

typedef struct ihipStream_t* hipStream_t;

#include <hiploader/host/cpu/errors.h>
#include <hiploader/host/modules.h>

#include <hiploader/host/cpu/devices.h>
#include <hiploader/host/cpu/launch.h>
#include <hiploader/host/cpu/memory.h>
#include <hiploader/host/cpu/streams.h>

#include <hiploader/host/cpu/graphs.h>
