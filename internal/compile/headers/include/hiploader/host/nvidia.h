// The runtime calls on NVIDIA: CUDA's own under HIP's names, and the few whose forms differ.
#pragma once

#ifndef __HIP_PLATFORM_NVIDIA__
#define __HIP_PLATFORM_NVIDIA__ 1
#endif

#ifdef __CUDA_ARCH__
#define __HIP_DEVICE_COMPILE__ 1
#endif

#include <cuda.h>
#include <cuda_runtime.h>
#include <hiploader/host/hip_names.h>

#include <hiploader/host/modules.h>

// Finds the call of CUDA's driver that has a HIP call's name, with cu for hip. Libraries need not be linked with the driver.
static inline hiploaderEntry hiploaderFindInDriver(const char* call) {
  char name[64];
  void* entry = NULL;
  int device;
  snprintf(name, sizeof name, "cu%s", call + 3);
  if (cudaGetDevice(&device) || cudaSetDevice(device)) return NULL;  // the driver needs a current context
#if CUDART_VERSION >= 12050
  (void)cudaGetDriverEntryPointByVersion(name, &entry, 12000, cudaEnableDefault, NULL);
#else
  (void)cudaGetDriverEntryPoint(name, &entry, cudaEnableDefault, NULL);
#endif
  return (hiploaderEntry)(uintptr_t)entry;
}

#define HIPLOADER_CALL_DRIVER(call, params, args)                                                                        \
  __extension__({                                                                                                        \
    hiploaderEntry hiploaderCall = hiploaderFindInDriver(call);                                                          \
    hipError_t hiploaderResult = hiploaderCall ? ((hipError_t(*) params)(uintptr_t)hiploaderCall)args : hiploaderUnsupported(call); \
    hiploaderResult ? hiploaderFail(hiploaderResult) : hipSuccess;                                                       \
  })
#define HIPLOADER_DRIVER(name, params, args) \
  static inline hipError_t name params { return HIPLOADER_CALL_DRIVER(#name, params, args); }

typedef struct hipDeviceProp_t {
#define HIPLOADER_ROW(field) __typeof__(((struct cudaDeviceProp*)0)->field) field;
#define HIPLOADER_CUDA_PROPERTIES(X)                                                                                                  \
  X(name) X(uuid) X(totalGlobalMem) X(totalConstMem) X(memPitch) X(textureAlignment) X(texturePitchAlignment) X(surfaceAlignment)      \
  X(sharedMemPerBlock) X(sharedMemPerBlockOptin) X(sharedMemPerMultiprocessor) X(reservedSharedMemPerBlock) X(major) X(minor)          \
  X(warpSize) X(multiProcessorCount) X(maxThreadsPerBlock) X(maxThreadsDim) X(maxGridSize) X(maxThreadsPerMultiProcessor)              \
  X(maxBlocksPerMultiProcessor) X(regsPerBlock) X(regsPerMultiprocessor) X(memoryBusWidth) X(l2CacheSize) X(persistingL2CacheMaxSize)  \
  X(globalL1CacheSupported) X(localL1CacheSupported) X(asyncEngineCount) X(concurrentKernels) X(streamPrioritiesSupported)             \
  X(computePreemptionSupported) X(cooperativeLaunch) X(integrated) X(canMapHostMemory) X(unifiedAddressing) X(managedMemory)           \
  X(concurrentManagedAccess) X(directManagedMemAccessFromHost) X(pageableMemoryAccess) X(pageableMemoryAccessUsesHostPageTables)       \
  X(hostNativeAtomicSupported) X(hostRegisterSupported) X(canUseHostPointerForRegisteredMem) X(memoryPoolsSupported) X(ECCEnabled)     \
  X(tccDriver) X(isMultiGpuBoard) X(multiGpuBoardGroupID) X(pciBusID) X(pciDeviceID) X(pciDomainID) X(maxTexture1D) X(maxTexture2D)    \
  X(maxTexture3D) X(maxTexture1DLayered) X(maxTexture2DLayered) X(maxSurface1D) X(maxSurface2D) X(maxSurface3D)                  \
  X(maxTexture1DMipmap) X(maxTexture2DMipmap) X(maxTexture2DLinear) X(maxTexture2DGather) X(maxTexture3DAlt) X(maxTextureCubemap)      \
  X(maxTextureCubemapLayered) X(maxSurface1DLayered) X(maxSurface2DLayered) X(maxSurfaceCubemap) X(maxSurfaceCubemapLayered) X(luid)   \
  X(luidDeviceNodeMask) X(accessPolicyMaxWindowSize) X(hostRegisterReadOnlySupported) X(timelineSemaphoreInteropSupported)             \
  X(gpuDirectRDMASupported) X(gpuDirectRDMAFlushWritesOptions) X(gpuDirectRDMAWritesOrdering) X(memoryPoolSupportedHandleTypes)        \
  X(ipcEventSupported) X(clusterLaunch) X(unifiedFunctionPointers)
  HIPLOADER_CUDA_PROPERTIES(HIPLOADER_ROW)
#undef HIPLOADER_ROW
  // HIP's own, and those that CUDA 13 keeps only as attributes.
  char gcnArchName[256];
  hipDeviceArch_t arch;
  size_t maxSharedMemoryPerMultiProcessor;
  int clockRate, clockInstructionRate, memoryClockRate, computeMode, kernelExecTimeoutEnabled, deviceOverlap;
  int cooperativeMultiDeviceLaunch, isLargeBar, asicRevision, gcnArch;
  int maxTexture1DLinear, singleToDoublePrecisionPerfRatio, sparseHipArraySupported, deferredMappingHipArraySupported;
} hipDeviceProp_t;

static inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  struct cudaDeviceProp cuda;
  hipError_t error = cudaGetDeviceProperties(properties ? &cuda : NULL, device);
  if (error) return error;
  memset(properties, 0, sizeof *properties);
#define HIPLOADER_ROW(field) memcpy(&properties->field, &cuda.field, sizeof cuda.field);
  HIPLOADER_CUDA_PROPERTIES(HIPLOADER_ROW)
#undef HIPLOADER_ROW
  snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "sm_%d%d", cuda.major, cuda.minor);
  properties->arch = hiploaderArch(1);
  properties->maxSharedMemoryPerMultiProcessor = cuda.sharedMemPerMultiprocessor;
  properties->deviceOverlap = cuda.asyncEngineCount > 0;
  error = cudaDeviceGetAttribute(&properties->clockRate, cudaDevAttrClockRate, device);
  if (!error) error = cudaDeviceGetAttribute(&properties->memoryClockRate, cudaDevAttrMemoryClockRate, device);
  if (!error) error = cudaDeviceGetAttribute(&properties->computeMode, cudaDevAttrComputeMode, device);
  if (!error) error = cudaDeviceGetAttribute(&properties->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, device);
  if (!error) error = cudaDeviceGetAttribute(&properties->maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth, device);
  if (!error) error = cudaDeviceGetAttribute(&properties->singleToDoublePrecisionPerfRatio, cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
  properties->sparseHipArraySupported = cuda.sparseCudaArraySupported;
  properties->deferredMappingHipArraySupported = cuda.deferredMappingCudaArraySupported;
  properties->clockInstructionRate = properties->clockRate;
  return error;
}

static inline hipError_t hipChooseDevice(int* device, const hipDeviceProp_t* wanted) {
  struct cudaDeviceProp cuda;
  if (!wanted) return hiploaderFail(hipErrorInvalidValue);
  memset(&cuda, 0, sizeof cuda);
#define HIPLOADER_ROW(field) memcpy(&cuda.field, &wanted->field, sizeof cuda.field);
  HIPLOADER_CUDA_PROPERTIES(HIPLOADER_ROW)
#undef HIPLOADER_ROW
  return cudaChooseDevice(device, &cuda);
}

// Code for HIP's own NVIDIA platform calls this where a CUDA structure holds the kind.
static inline hipMemcpyKind hipMemcpyKindToCudaMemcpyKind(hipMemcpyKind kind) { return kind; }

// CUDA's would give a CUfunction, which is not a hipFunction_t here.
HIPLOADER_UNSUPPORTED(hipGetFuncBySymbol, (hipFunction_t*, const void*))

// The top bits of a handle of the runtime's are those of no address.
static inline int hiploaderIsHandle(const void* kernel) { return (uintptr_t)kernel >> 62 == 1; }

static inline hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** args, size_t sharedBytes HIPLOADER_DEFAULT(0),
                                         hipStream_t stream HIPLOADER_DEFAULT(0)) {
  if (hiploaderIsHandle(kernel)) return hiploaderLaunchAs(0, kernel, grid, block, sharedBytes, stream, args, NULL);
  return cudaLaunchKernel(kernel, grid, block, args, sharedBytes, stream);
}

static inline hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** args,
                                                    size_t sharedBytes HIPLOADER_DEFAULT(0), hipStream_t stream HIPLOADER_DEFAULT(0)) {
  if (hiploaderIsHandle(kernel)) return hiploaderLaunchAs(hiploaderLaunchCooperative, kernel, grid, block, sharedBytes, stream, args, NULL);
  return cudaLaunchCooperativeKernel(kernel, grid, block, args, sharedBytes, stream);
}

// CUDA's runtime fills only bytes: each byte of the elements is a column.
static inline hipError_t hiploaderFillElements(void* dst, unsigned value, unsigned valueBytes, size_t count, hipStream_t stream, int wait) {
  if (valueBytes == 1) return wait ? cudaMemset(dst, (int)value, count) : cudaMemsetAsync(dst, (int)value, count, stream);
  hipError_t error = hipSuccess;
  for (unsigned i = 0; i < valueBytes && !error; i++)
    error = cudaMemset2DAsync((char*)dst + i, valueBytes, (int)(value >> 8 * i & 0xff), 1, count, stream);
  return error || !wait ? error : cudaStreamSynchronize(stream);
}

#if CUDART_VERSION >= 13000
static inline struct cudaMemLocation hiploaderLocation(int device) {
  struct cudaMemLocation where;
  where.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  where.id = device == cudaCpuDeviceId ? 0 : device;
  return where;
}
#define HIPLOADER_WHERE(device) hiploaderLocation(device)
#define HIPLOADER_SINCE_13(argument) argument,
#else
#define HIPLOADER_WHERE(device) device
#define HIPLOADER_SINCE_13(argument)
#endif

static inline hipError_t hipMemPrefetchAsync(const void* ptr, size_t bytes, int device, hipStream_t stream HIPLOADER_DEFAULT(0)) {
  return cudaMemPrefetchAsync(ptr, bytes, HIPLOADER_WHERE(device), HIPLOADER_SINCE_13(0) stream);
}

static inline hipError_t hipMemAdvise(const void* ptr, size_t bytes, enum hipMemoryAdvise advice, int device) {
  return cudaMemAdvise(ptr, bytes, advice, HIPLOADER_WHERE(device));
}

static inline hipError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to, size_t count) {
  return cudaGraphAddDependencies(graph, from, to, HIPLOADER_SINCE_13(NULL) count);
}
static inline hipError_t hipGraphRemoveDependencies(hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to, size_t count) {
  return cudaGraphRemoveDependencies(graph, from, to, HIPLOADER_SINCE_13(NULL) count);
}
static inline hipError_t hipGraphGetEdges(hipGraph_t graph, hipGraphNode_t* from, hipGraphNode_t* to, size_t* count) {
  return cudaGraphGetEdges(graph, from, to, HIPLOADER_SINCE_13(NULL) count);
}
static inline hipError_t hipGraphNodeGetDependencies(hipGraphNode_t node, hipGraphNode_t* nodes, size_t* count) {
  return cudaGraphNodeGetDependencies(node, nodes, HIPLOADER_SINCE_13(NULL) count);
}
static inline hipError_t hipGraphNodeGetDependentNodes(hipGraphNode_t node, hipGraphNode_t* nodes, size_t* count) {
  return cudaGraphNodeGetDependentNodes(node, nodes, HIPLOADER_SINCE_13(NULL) count);
}
static inline hipError_t hipGraphAddNode(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count,
                                         hipGraphNodeParams* parameters) {
  return cudaGraphAddNode(node, graph, after, HIPLOADER_SINCE_13(NULL) count, parameters);
}
static inline hipError_t hipStreamUpdateCaptureDependencies(hipStream_t stream, hipGraphNode_t* nodes, size_t count,
                                                            unsigned flags HIPLOADER_DEFAULT(0)) {
  return cudaStreamUpdateCaptureDependencies(stream, nodes, HIPLOADER_SINCE_13(NULL) count, flags);
}
static inline hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status, unsigned long long* id HIPLOADER_DEFAULT(0),
                                                 hipGraph_t* graph HIPLOADER_DEFAULT(0), const hipGraphNode_t** nodes HIPLOADER_DEFAULT(0),
                                                 size_t* count HIPLOADER_DEFAULT(0)) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, nodes, HIPLOADER_SINCE_13(NULL) count);
}
