// CUDA's runtime on the CPU device: HIP's under CUDA's names, and the few calls that HIP lacks.
#pragma once

#include <hiploader/host/cuda_names.h>

// Samples test for the vendor's include guards.
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__

#define CUDART_VERSION 12000
#define CUDART_CB
#define CUDARTAPI

static inline cudaError_t cudaRuntimeGetVersion(int* version) { return hiploaderAnswer(version, CUDART_VERSION); }
static inline cudaError_t cudaDriverGetVersion(int* version) { return hiploaderAnswer(version, CUDART_VERSION); }
static inline cudaError_t cudaProfilerStart(void) { return hipProfilerStart(); }
static inline cudaError_t cudaProfilerStop(void) { return hipProfilerStop(); }
