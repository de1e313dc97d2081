// CUDA's driver calls on the CPU device. They differ from HIP's in their types:
// results are an enumeration of their own, and device pointers are integers.
#pragma once

#include <cuda_runtime.h>

#define __cuda_cuda_h__
#define CUDA_VERSION CUDART_VERSION
#define CUDAAPI
#define CUDA_CB
#define CU_LAUNCH_PARAM_END ((void*)0)

typedef unsigned long long CUdeviceptr;

typedef enum cudaError_enum {
  CUDA_SUCCESS = hipSuccess,
  CUDA_ERROR_INVALID_VALUE = hipErrorInvalidValue,
  CUDA_ERROR_OUT_OF_MEMORY = hipErrorOutOfMemory,
  CUDA_ERROR_NOT_INITIALIZED = hipErrorNotInitialized,
  CUDA_ERROR_DEINITIALIZED = hipErrorDeinitialized,
  CUDA_ERROR_NO_DEVICE = hipErrorNoDevice,
  CUDA_ERROR_INVALID_DEVICE = hipErrorInvalidDevice,
  CUDA_ERROR_INVALID_IMAGE = hipErrorInvalidImage,
  CUDA_ERROR_INVALID_CONTEXT = hipErrorInvalidContext,
  CUDA_ERROR_NO_BINARY_FOR_GPU = hipErrorNoBinaryForGpu,
  CUDA_ERROR_INVALID_PTX = hipErrorInvalidKernelFile,
  CUDA_ERROR_FILE_NOT_FOUND = hipErrorFileNotFound,
  CUDA_ERROR_INVALID_HANDLE = hipErrorInvalidHandle,
  CUDA_ERROR_NOT_FOUND = hipErrorNotFound,
  CUDA_ERROR_NOT_READY = hipErrorNotReady,
  CUDA_ERROR_ILLEGAL_ADDRESS = hipErrorIllegalAddress,
  CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = hipErrorLaunchOutOfResources,
  CUDA_ERROR_ASSERT = hipErrorAssert,
  CUDA_ERROR_LAUNCH_FAILED = hipErrorLaunchFailure,
  CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE = hipErrorCooperativeLaunchTooLarge,
  CUDA_ERROR_NOT_SUPPORTED = hipErrorNotSupported,
  CUDA_ERROR_UNKNOWN = hipErrorUnknown,
} CUresult;

#define HIPLOADER_DRIVER_CALL(name, params, call) \
  static inline CUresult name params { return (CUresult)call; }

HIPLOADER_DRIVER_CALL(cuGetErrorName, (CUresult error, const char** name), hipDrvGetErrorName((hipError_t)error, name))
HIPLOADER_DRIVER_CALL(cuGetErrorString, (CUresult error, const char** text), hipDrvGetErrorString((hipError_t)error, text))
HIPLOADER_DRIVER_CALL(cuOccupancyMaxPotentialBlockSize,
                      (int* grid, int* threads, hipFunction_t function, size_t (*sharedBytesOf)(int threads), size_t sharedBytes, int limit),
                      (sharedBytesOf ? hipErrorNotSupported : hipModuleOccupancyMaxPotentialBlockSize(grid, threads, function, sharedBytes, limit)))
HIPLOADER_DRIVER_CALL(cuMemAlloc, (CUdeviceptr* ptr, size_t bytes), (bytes ? hipMalloc((void**)ptr, bytes) : hipErrorInvalidValue))
HIPLOADER_DRIVER_CALL(cuMemAllocManaged, (CUdeviceptr* ptr, size_t bytes, unsigned flags), hipMallocManaged((void**)ptr, bytes, flags))
HIPLOADER_DRIVER_CALL(cuMemAllocAsync, (CUdeviceptr* ptr, size_t bytes, hipStream_t stream), hipMallocAsync((void**)ptr, bytes, stream))
HIPLOADER_DRIVER_CALL(cuMemFree, (CUdeviceptr ptr), hipFree((void*)ptr))
HIPLOADER_DRIVER_CALL(cuMemFreeAsync, (CUdeviceptr ptr, hipStream_t stream), hipFreeAsync((void*)ptr, stream))
HIPLOADER_DRIVER_CALL(cuMemHostGetDevicePointer, (CUdeviceptr* ptr, void* host, unsigned flags), hipHostGetDevicePointer((void**)ptr, host, flags))
HIPLOADER_DRIVER_CALL(cuMemcpy, (CUdeviceptr dst, CUdeviceptr src, size_t bytes), hipMemcpy((void*)dst, (void*)src, bytes, hipMemcpyDefault))
HIPLOADER_DRIVER_CALL(cuMemcpyHtoD, (CUdeviceptr dst, const void* src, size_t bytes), hipMemcpyHtoD((void*)dst, src, bytes))
HIPLOADER_DRIVER_CALL(cuMemcpyDtoH, (void* dst, CUdeviceptr src, size_t bytes), hipMemcpyDtoH(dst, (void*)src, bytes))
HIPLOADER_DRIVER_CALL(cuMemcpyDtoD, (CUdeviceptr dst, CUdeviceptr src, size_t bytes), hipMemcpyDtoD((void*)dst, (void*)src, bytes))
HIPLOADER_DRIVER_CALL(cuMemcpyHtoDAsync, (CUdeviceptr dst, const void* src, size_t bytes, hipStream_t stream),
                      hipMemcpyHtoDAsync((void*)dst, src, bytes, stream))
HIPLOADER_DRIVER_CALL(cuMemcpyDtoHAsync, (void* dst, CUdeviceptr src, size_t bytes, hipStream_t stream),
                      hipMemcpyDtoHAsync(dst, (void*)src, bytes, stream))
HIPLOADER_DRIVER_CALL(cuMemcpyDtoDAsync, (CUdeviceptr dst, CUdeviceptr src, size_t bytes, hipStream_t stream),
                      hipMemcpyDtoDAsync((void*)dst, (void*)src, bytes, stream))
HIPLOADER_DRIVER_CALL(cuMemsetD8, (CUdeviceptr dst, unsigned char value, size_t count), hipMemsetD8((void*)dst, value, count))
HIPLOADER_DRIVER_CALL(cuMemsetD16, (CUdeviceptr dst, unsigned short value, size_t count), hipMemsetD16((void*)dst, value, count))
HIPLOADER_DRIVER_CALL(cuMemsetD32, (CUdeviceptr dst, unsigned value, size_t count), hipMemsetD32((void*)dst, (int)value, count))
HIPLOADER_DRIVER_CALL(cuModuleGetGlobal, (CUdeviceptr* ptr, size_t* bytes, hipModule_t module, const char* name),
                      hipModuleGetGlobal((void**)ptr, bytes, module, name))
HIPLOADER_DRIVER_CALL(cuCtxCreate, (hipCtx_t* context, unsigned flags, hipDevice_t device), hipCtxCreate(context, flags, device))

#ifdef __cplusplus
// The form of CUDA 13.
typedef struct CUctxCreateParams_st {
} CUctxCreateParams;
HIPLOADER_DRIVER_CALL(cuCtxCreate, (hipCtx_t* context, CUctxCreateParams*, unsigned flags, hipDevice_t device), hipCtxCreate(context, flags, device))
#endif
