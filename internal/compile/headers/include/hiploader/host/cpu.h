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

// These are calls of CUDA's driver on NVIDIA.
#define HIPLOADER_CALL_DRIVER(call, params, args) ((void)sizeof(((int(*) params)0) args), hiploaderUnsupported(call))
#define HIPLOADER_DRIVER(name, params, args) HIPLOADER_UNSUPPORTED(name, params)

#include <hiploader/host/cpu/devices.h>
#include <hiploader/host/cpu/launch.h>
#include <hiploader/host/cpu/library_types.h>
#include <hiploader/host/cpu/memory.h>
#include <hiploader/host/cpu/streams.h>

#include <hiploader/host/cpu/arrays.h>
#include <hiploader/host/cpu/graphs.h>
#include <hiploader/host/cpu/interop.h>
#include <hiploader/host/cpu/pools.h>

#include <hiploader/host/cpu/graph_editing.h>
