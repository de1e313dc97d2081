// Calls that CUDA's runtime lacks, spelled with those that both devices have.
#pragma once

#define HIP_SYMBOL(variable) variable

#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2
#define hipHostMallocWriteCombined 4
#define hipHostMallocNumaUser 0x20000000u
#define hipHostMallocCoherent 0x40000000u
#define hipHostMallocNonCoherent 0x80000000u

static inline hipError_t hipHostMalloc(void** ptr, size_t bytes, unsigned flags HIPLOADER_DEFAULT(hipHostMallocDefault)) {
  const unsigned coherence = hipHostMallocCoherent | hipHostMallocNonCoherent;
  if ((flags & coherence) == coherence) return hiploaderFail(hipErrorInvalidValue);
  return hipHostAlloc(ptr, bytes, flags & ~(coherence | hipHostMallocNumaUser));
}

#ifdef __cplusplus
template <class _Type> hipError_t hipHostMalloc(_Type** ptr, size_t bytes, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc((void**)ptr, bytes, flags);
}
template <class _Kernel>
hipError_t hipLaunchKernel(_Kernel* kernel, dim3 grid, dim3 block, void** args, size_t sharedBytes = 0, hipStream_t stream = 0) {
  return hipLaunchKernel((const void*)kernel, grid, block, args, sharedBytes, stream);
}
template <class _Kernel>
hipError_t hipLaunchCooperativeKernel(_Kernel* kernel, dim3 grid, dim3 block, void** args, size_t sharedBytes = 0, hipStream_t stream = 0) {
  return hipLaunchCooperativeKernel((const void*)kernel, grid, block, args, sharedBytes, stream);
}
#endif

static inline hipError_t hipHostFree(void* ptr) { return hipFreeHost(ptr); }

static inline hipError_t hipMemAllocHost(void** ptr, size_t bytes) { return hipHostMalloc(ptr, bytes, hipHostMallocDefault); }

static inline hipError_t hipMemAllocPitch(hipDeviceptr_t* ptr, size_t* pitch, size_t width, size_t height, unsigned elementBytes) {
  (void)elementBytes;  // every pitch suits every element
  return hipMallocPitch(ptr, pitch, width, height);
}

// Every kind of device memory is coherent enough here.
#define hipDeviceMallocDefault 0
#define hipDeviceMallocFinegrained 1
static inline hipError_t hipExtMallocWithFlags(void** ptr, size_t bytes, unsigned flags) {
  return flags > hipDeviceMallocFinegrained ? hiploaderFail(hipErrorInvalidValue) : hipMalloc(ptr, bytes);
}
#ifdef __cplusplus
template <class _Type> hipError_t hipExtMallocWithFlags(_Type** ptr, size_t bytes, unsigned flags) {
  return hipExtMallocWithFlags((void**)ptr, bytes, flags);
}
#endif

#define hipMemcpyDeviceToDeviceNoCU hipMemcpyDeviceToDevice

#define hipEventDisableSystemFence 0
#define hipEventReleaseToDevice 0
#define hipEventReleaseToSystem 0

static inline hipError_t hipMemcpyWithStream(void* dst, const void* src, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  hipError_t error = hipMemcpyAsync(dst, src, bytes, kind, stream);
  return error ? error : hipStreamSynchronize(stream);
}

#define HIPLOADER_DIRECTED_COPY(name, kind)                                                                          \
  static inline hipError_t name(void* dst, const void* src, size_t bytes) { return hipMemcpy(dst, src, bytes, kind); } \
  static inline hipError_t name##Async(void* dst, const void* src, size_t bytes, hipStream_t stream) {               \
    return hipMemcpyAsync(dst, src, bytes, kind, stream);                                                            \
  }
HIPLOADER_DIRECTED_COPY(hipMemcpyHtoD, hipMemcpyHostToDevice)
HIPLOADER_DIRECTED_COPY(hipMemcpyDtoH, hipMemcpyDeviceToHost)
HIPLOADER_DIRECTED_COPY(hipMemcpyDtoD, hipMemcpyDeviceToDevice)

#define HIPLOADER_ELEMENT_FILL(name, Element)                                                                                  \
  static inline hipError_t name(void* dst, Element value, size_t count) {                                                      \
    return hiploaderFillElements(dst, (unsigned)value, sizeof value, count, NULL, 1);                                          \
  }                                                                                                                            \
  static inline hipError_t name##Async(void* dst, Element value, size_t count, hipStream_t stream HIPLOADER_DEFAULT(0)) {      \
    return hiploaderFillElements(dst, (unsigned)value, sizeof value, count, stream, 0);                                        \
  }
HIPLOADER_ELEMENT_FILL(hipMemsetD8, unsigned char)
HIPLOADER_ELEMENT_FILL(hipMemsetD16, unsigned short)
HIPLOADER_ELEMENT_FILL(hipMemsetD32, int)

static inline hipError_t hipDrvGetErrorName(hipError_t error, const char** name) {
  if (name) *name = hipGetErrorName(error);
  return name ? hipSuccess : hipErrorInvalidValue;
}

static inline hipError_t hipDrvGetErrorString(hipError_t error, const char** text) {
  if (text) *text = hipGetErrorString(error);
  return text ? hipSuccess : hipErrorInvalidValue;
}

static inline hipError_t hipInit(unsigned flags) {
  int count;
  return flags ? hiploaderFail(hipErrorInvalidValue) : hipGetDeviceCount(&count);
}

#ifdef HIPLOADER_NVIDIA
#include <cuda_profiler_api.h>
#define hipProfilerStart cudaProfilerStart
#define hipProfilerStop cudaProfilerStop
#else
// As on a GPU with no profiler attached.
static inline hipError_t hipProfilerStart(void) { return hipInit(0); }
static inline hipError_t hipProfilerStop(void) { return hipInit(0); }
#endif

static inline hipError_t hipExtGetLastError(void) { return hipGetLastError(); }

static inline hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  int unused;
  hipError_t error = device ? hipDeviceGetAttribute(&unused, hipDeviceAttributeWarpSize, ordinal) : hiploaderFail(hipErrorInvalidValue);
  if (!error) *device = ordinal;
  return error;
}

static inline hipError_t hipDeviceGetName(char* name, int bytes, hipDevice_t device) {
  hipDeviceProp_t properties;
  hipError_t error = name && bytes > 0 ? hipGetDeviceProperties(&properties, device) : hiploaderFail(hipErrorInvalidValue);
  if (!error) snprintf(name, (size_t)bytes, "%s", properties.name);
  return error;
}

static inline hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  hipDeviceProp_t properties;
  hipError_t error = bytes ? hipGetDeviceProperties(&properties, device) : hiploaderFail(hipErrorInvalidValue);
  if (!error) *bytes = properties.totalGlobalMem;
  return error;
}

static inline hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t device) {
  hipDeviceProp_t properties;
  hipError_t error = uuid ? hipGetDeviceProperties(&properties, device) : hiploaderFail(hipErrorInvalidValue);
  if (!error) *uuid = properties.uuid;
  return error;
}

static inline hipError_t hipDeviceComputeCapability(int* major, int* minor, hipDevice_t device) {
  hipError_t error = hipDeviceGetAttribute(major, hipDeviceAttributeComputeCapabilityMajor, device);
  return error ? error : hipDeviceGetAttribute(minor, hipDeviceAttributeComputeCapabilityMinor, device);
}

// A context is its device's primary one, and only stands for the ordinal.
typedef struct ihipCtx_t* hipCtx_t;

static inline hipError_t hipDevicePrimaryCtxRetain(hipCtx_t* context, hipDevice_t device) {
  hipError_t error = context ? hipDeviceGet(&device, device) : hiploaderFail(hipErrorInvalidValue);
  if (!error) *context = (hipCtx_t)(intptr_t)(device + 1);
  return error;
}

static inline hipError_t hipDevicePrimaryCtxRelease(hipDevice_t device) { return hipDeviceGet(&device, device); }
static inline hipError_t hipCtxSetCurrent(hipCtx_t context) { return context ? hipSetDevice((int)(intptr_t)context - 1) : hipSuccess; }
static inline hipError_t hipCtxGetDevice(hipDevice_t* device) { return hipGetDevice(device); }
static inline hipError_t hipCtxSynchronize(void) { return hipDeviceSynchronize(); }

static inline hipError_t hipCtxGetCurrent(hipCtx_t* context) {
  int device;
  hipError_t error = hipGetDevice(&device);
  return error ? error : hipDevicePrimaryCtxRetain(context, device);
}

static inline hipError_t hipCtxPushCurrent(hipCtx_t context) { return context ? hipCtxSetCurrent(context) : hiploaderFail(hipErrorInvalidValue); }
static inline hipError_t hipCtxPopCurrent(hipCtx_t* context) { return context ? hipCtxGetCurrent(context) : hipSuccess; }

static inline hipError_t hipCtxCreate(hipCtx_t* context, unsigned flags, hipDevice_t device) {
  hipError_t error = hipDevicePrimaryCtxRetain(context, device);
  if (!error) error = hipSetDevice(device);
  return error || !flags ? error : hipSetDeviceFlags(flags);
}

static inline hipError_t hipCtxDestroy(hipCtx_t context) { return context ? hipDeviceSynchronize() : hiploaderFail(hipErrorInvalidValue); }
