// HIP's runtime calls, for C and C++.
#pragma once

#include <hip/hip_version.h>
#include <hiploader/host/shim.h>

#include <hiploader/host/arch.h>

#ifdef HIPLOADER_NVIDIA
#include <hiploader/host/nvidia.h>
#else
#include <hiploader/host/cpu.h>
#endif

#include <hiploader/host/derived.h>
#include <hiploader/host/pointers.h>

#include <hiploader/host/contexts.h>
#include <hiploader/host/driver_arrays.h>
#include <hiploader/host/driver_copies.h>
#include <hiploader/host/driver_memory.h>

#include <hiploader/host/amd_only.h>
#include <hiploader/host/texture_references.h>
