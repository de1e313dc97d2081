// Calls that CUDA's runtime lacks, spelled with those that both devices have.
#pragma once

#define HIP_SYMBOL(variable) variable
#define HIPRT_CB

enum { HIP_SUCCESS, HIP_ERROR_INVALID_VALUE, HIP_ERROR_NOT_INITIALIZED, HIP_ERROR_LAUNCH_OUT_OF_RESOURCES };

#define hipExtHostRegisterCoarseGrained 0
#define hipStreamGetCaptureInfo_v2 hipStreamGetCaptureInfo

#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2
#define hipHostMallocWriteCombined 4
#define hipHostMallocNumaUser 0x20000000u
#define hipHostMallocCoherent 0x40000000u
#define hipHostMallocNonCoherent 0x80000000u

#ifdef HIPLOADER_NVIDIA
static inline hipError_t hipHostMalloc(void** ptr, size_t bytes, unsigned flags HIPLOADER_DEFAULT(hipHostMallocDefault)) {
  const unsigned coherence = hipHostMallocCoherent | hipHostMallocNonCoherent;
  if ((flags & coherence) == coherence) return hiploaderFail(hipErrorInvalidValue);
  return hipHostAlloc(ptr, bytes, flags & ~(coherence | hipHostMallocNumaUser));
}
#endif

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
#define hipMallocSignalMemory 2
#define hipDeviceMallocUncached 3
#define hipDeviceMallocContiguous 4
static inline hipError_t hipExtMallocWithFlags(void** ptr, size_t bytes, unsigned flags) {
  const int oneWord = flags != hipMallocSignalMemory || bytes == sizeof(uint64_t);
  return flags > hipDeviceMallocContiguous || !oneWord ? hiploaderFail(hipErrorInvalidValue) : hipMalloc(ptr, bytes);
}
#ifdef __cplusplus
template <class _Type> hipError_t hipExtMallocWithFlags(_Type** ptr, size_t bytes, unsigned flags) {
  return hipExtMallocWithFlags((void**)ptr, bytes, flags);
}
#endif

#define hipMemcpyDeviceToDeviceNoCU hipMemcpyDeviceToDevice

#ifdef HIPLOADER_NVIDIA
#define hipEventDisableSystemFence 0
#define hipEventReleaseToDevice 0
#define hipEventReleaseToSystem 0
#else
#define hipEventDisableSystemFence 0x20000000u
#define hipEventReleaseToDevice 0x40000000u
#define hipEventReleaseToSystem 0x80000000u
#endif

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

static inline int hipGetStreamDeviceId(hipStream_t stream) {
  unsigned flags;
  int device;
  return hipStreamGetFlags(stream, &flags) || hipGetDevice(&device) ? -1 : device;
}

// The flag only allows a launch to run out of order.
#define hipExtAnyOrderLaunch 1

static inline hipError_t hipExtLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** args, size_t sharedBytes, hipStream_t stream,
                                            hipEvent_t start, hipEvent_t stop, int flags) {
  (void)flags;
  hipError_t error = start ? hipEventRecord(start, stream) : hipSuccess;
  if (!error) error = hipLaunchKernel(kernel, grid, block, args, sharedBytes, stream);
  return error || !stop ? error : hipEventRecord(stop, stream);
}

// Its grid counts threads. Only AMD's GPUs can cut the last block short.
static inline hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t threadsX, uint32_t threadsY, uint32_t threadsZ, uint32_t blockX,
                                                  uint32_t blockY, uint32_t blockZ, size_t sharedBytes, hipStream_t stream, void** args,
                                                  void** extra, hipEvent_t start HIPLOADER_DEFAULT(0), hipEvent_t stop HIPLOADER_DEFAULT(0),
                                                  uint32_t flags HIPLOADER_DEFAULT(0)) {
  if (!blockX || !blockY || !blockZ || flags > hipExtAnyOrderLaunch) return hiploaderFail(hipErrorInvalidValue);
  if (threadsX % blockX || threadsY % blockY || threadsZ % blockZ) return hiploaderUnsupported("hipExtModuleLaunchKernel with a partial block");
  dim3 grid = {threadsX / blockX, threadsY / blockY, threadsZ / blockZ}, block = {blockX, blockY, blockZ};
  hipError_t error = start ? hipEventRecord(start, stream) : hipSuccess;
  if (!error) error = hiploaderLaunchAs(hiploaderLaunchFromModule, function, grid, block, sharedBytes, stream, args, extra);
  return error || !stop ? error : hipEventRecord(stop, stream);
}
#define hipHccModuleLaunchKernel hipExtModuleLaunchKernel
