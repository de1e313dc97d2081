// CUDA's runtime: the vendor's on NVIDIA, and HIP's under CUDA's names on the CPU device.
#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <cuda_runtime.h>
#elif !defined(__CUDA_RUNTIME_H__)
#define __CUDA_RUNTIME_H__
#include <hip/hip_runtime.h>
#ifndef __HIPCC_RTC__
#include <hiploader/host/cpu/cuda_runtime.h>
#endif
#endif
