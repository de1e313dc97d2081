// The calls that neither the CPU device nor NVIDIA has here, and their types.
#pragma once

// Launches on several devices at once.
#define hipCooperativeLaunchMultiDeviceNoPreSync 1
#define hipCooperativeLaunchMultiDeviceNoPostSync 2

typedef struct hipLaunchParams {
  void* func;
  dim3 gridDim, blockDim;
  void** args;
  size_t sharedMem;
  hipStream_t stream;
} hipLaunchParams;

typedef struct hipFunctionLaunchParams {
  hipFunction_t function;
  unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
  hipStream_t hStream;
  void** kernelParams;
} hipFunctionLaunchParams;

HIPLOADER_UNSUPPORTED(hipExtLaunchMultiKernelMultiDevice, (hipLaunchParams*, int, unsigned))
HIPLOADER_UNSUPPORTED(hipLaunchCooperativeKernelMultiDevice, (hipLaunchParams*, int, unsigned))
HIPLOADER_UNSUPPORTED(hipModuleLaunchCooperativeKernelMultiDevice, (hipFunctionLaunchParams*, unsigned, unsigned))

// Launches that are put together one call at a time.
HIPLOADER_UNSUPPORTED(__hipPopCallConfiguration, (dim3*, dim3*, size_t*, hipStream_t*))
HIPLOADER_UNSUPPORTED(__hipPushCallConfiguration, (dim3, dim3, size_t HIPLOADER_DEFAULT(0), hipStream_t HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipConfigureCall, (dim3, dim3, size_t HIPLOADER_DEFAULT(0), hipStream_t HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipLaunchByPtr, (const void*))
HIPLOADER_UNSUPPORTED(hipSetupArgument, (const void*, size_t, size_t))

// AMD's hardware.
typedef enum hipMemRangeCoherencyMode {
  hipMemRangeCoherencyModeFineGrain, hipMemRangeCoherencyModeCoarseGrain, hipMemRangeCoherencyModeIndeterminate,
} hipMemRangeCoherencyMode;

HIPLOADER_UNSUPPORTED(hipExtGetLinkTypeAndHopCount, (int, int, uint32_t*, uint32_t*))
HIPLOADER_UNSUPPORTED(hipExtStreamCreateWithCUMask, (hipStream_t*, uint32_t, const uint32_t*))
HIPLOADER_UNSUPPORTED(hipExtStreamGetCUMask, (hipStream_t, uint32_t, uint32_t*))

// Names, for tracers.
static inline const char* hipApiName(uint32_t id) { return (void)id, (void)hiploaderUnsupported("hipApiName"), "unknown"; }
static inline const char* hipKernelNameRef(hipFunction_t kernel) { return (void)kernel, (void)hiploaderUnsupported("hipKernelNameRef"), "unknown"; }
static inline const char* hipKernelNameRefByPtr(const void* kernel, hipStream_t stream) { return (void)stream, hipKernelNameRef((hipFunction_t)kernel); }

// Finding a call by its name.
typedef enum hipDriverProcAddressQueryResult {
  HIP_GET_PROC_ADDRESS_SUCCESS, HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, HIP_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT,
} hipDriverProcAddressQueryResult;

HIPLOADER_UNSUPPORTED(hipGetProcAddress, (const char*, void**, int, uint64_t, hipDriverProcAddressQueryResult* HIPLOADER_DEFAULT(0)))

// Linking outside hiprtc.
typedef struct ihipLinkState_t* hipLinkState_t;

HIPLOADER_UNSUPPORTED(hipLinkAddData, (hipLinkState_t, hipJitInputType, void*, size_t, const char*, unsigned, hipJitOption*, void**))
HIPLOADER_UNSUPPORTED(hipLinkAddFile, (hipLinkState_t, hipJitInputType, const char*, unsigned, hipJitOption*, void**))
HIPLOADER_UNSUPPORTED(hipLinkComplete, (hipLinkState_t, void**, size_t*))
HIPLOADER_UNSUPPORTED(hipLinkCreate, (unsigned, hipJitOption*, void**, hipLinkState_t*))
HIPLOADER_UNSUPPORTED(hipLinkDestroy, (hipLinkState_t))

// Batches of operations on words of memory.
typedef enum hipStreamBatchMemOpType {
  hipStreamMemOpWaitValue32 = 1, hipStreamMemOpWriteValue32, hipStreamMemOpFlushRemoteWrites, hipStreamMemOpWaitValue64,
  hipStreamMemOpWriteValue64, hipStreamMemOpBarrier,
} hipStreamBatchMemOpType;

typedef union hipStreamBatchMemOpParams {
  hipStreamBatchMemOpType operation;
  struct {
    hipStreamBatchMemOpType operation;
    hipDeviceptr_t address;
    union { uint32_t value; uint64_t value64; };
    unsigned flags;
    hipDeviceptr_t alias;
  } waitValue, writeValue;
  struct { hipStreamBatchMemOpType operation; unsigned flags; } flushRemoteWrites, memoryBarrier;
  uint64_t pad[6];
} hipStreamBatchMemOpParams;

typedef struct hipBatchMemOpNodeParams {
  hipCtx_t ctx;
  unsigned count;
  hipStreamBatchMemOpParams* paramArray;
  unsigned flags;
} hipBatchMemOpNodeParams;

HIPLOADER_UNSUPPORTED(hipGraphAddBatchMemOpNode,
                      (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, const hipBatchMemOpNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphBatchMemOpNodeGetParams, (hipGraphNode_t, hipBatchMemOpNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphBatchMemOpNodeSetParams, (hipGraphNode_t, hipBatchMemOpNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphExecBatchMemOpNodeSetParams, (hipGraphExec_t, hipGraphNode_t, const hipBatchMemOpNodeParams*))
HIPLOADER_UNSUPPORTED(hipStreamBatchMemOp, (hipStream_t, unsigned, hipStreamBatchMemOpParams*, unsigned))

// Graph nodes that are described as for CUDA's driver.
typedef struct HIP_MEMSET_NODE_PARAMS {
  hipDeviceptr_t dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
} HIP_MEMSET_NODE_PARAMS;

HIPLOADER_UNSUPPORTED(hipDrvGraphAddMemFreeNode, (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, hipDeviceptr_t))
HIPLOADER_UNSUPPORTED(hipDrvGraphAddMemcpyNode, (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, const HIP_MEMCPY3D*, hipCtx_t))
HIPLOADER_UNSUPPORTED(hipDrvGraphAddMemsetNode,
                      (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, const HIP_MEMSET_NODE_PARAMS*, hipCtx_t))
HIPLOADER_UNSUPPORTED(hipDrvGraphExecMemcpyNodeSetParams, (hipGraphExec_t, hipGraphNode_t, const HIP_MEMCPY3D*, hipCtx_t))
HIPLOADER_UNSUPPORTED(hipDrvGraphExecMemsetNodeSetParams, (hipGraphExec_t, hipGraphNode_t, const HIP_MEMSET_NODE_PARAMS*, hipCtx_t))
HIPLOADER_UNSUPPORTED(hipDrvGraphMemcpyNodeGetParams, (hipGraphNode_t, HIP_MEMCPY3D*))
HIPLOADER_UNSUPPORTED(hipDrvGraphMemcpyNodeSetParams, (hipGraphNode_t, const HIP_MEMCPY3D*))

// Sparse arrays.
typedef enum hipArraySparseSubresourceType {
  hipArraySparseSubresourceTypeSparseLevel, hipArraySparseSubresourceTypeMiptail,
} hipArraySparseSubresourceType;
typedef enum hipMemOperationType { hipMemOperationTypeMap = 1, hipMemOperationTypeUnmap } hipMemOperationType;
typedef enum hipMemHandleType { hipMemHandleTypeGeneric } hipMemHandleType;

typedef struct hipArrayMapInfo {
  hipResourceType resourceType;
  union { hipMipmappedArray_t mipmap; hipArray_t array; } resource;
  hipArraySparseSubresourceType subresourceType;
  union {
    struct { unsigned level, layer, offsetX, offsetY, offsetZ, extentWidth, extentHeight, extentDepth; } sparseLevel;
    struct { unsigned layer; unsigned long long offset, size; } miptail;
  } subresource;
  hipMemOperationType memOperationType;
  hipMemHandleType memHandleType;
  union { hipMemGenericAllocationHandle_t memHandle; } memHandle;
  unsigned long long offset;
  unsigned deviceBitMask, flags, reserved[2];
} hipArrayMapInfo;

HIPLOADER_UNSUPPORTED(hipMemMapArrayAsync, (hipArrayMapInfo*, unsigned, hipStream_t))
