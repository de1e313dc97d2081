// The graph calls that the CPU device lacks: most kinds of node, and reading or changing a graph once it is built.
#pragma once

typedef enum hipStreamUpdateCaptureDependenciesFlags {
  hipStreamAddCaptureDependencies, hipStreamSetCaptureDependencies,
} hipStreamUpdateCaptureDependenciesFlags;
typedef enum hipGraphDependencyType { hipGraphDependencyTypeDefault, hipGraphDependencyTypeProgrammatic } hipGraphDependencyType;

#define hipGraphKernelNodePortDefault 0
#define hipGraphKernelNodePortProgrammatic 1
#define hipGraphKernelNodePortLaunchCompletion 2

typedef struct hipGraphEdgeData { unsigned char from_port, reserved[5], to_port, type; } hipGraphEdgeData;

HIPLOADER_UNSUPPORTED(hipStreamBeginCaptureToGraph,
                      (hipStream_t, hipGraph_t, const hipGraphNode_t*, const hipGraphEdgeData*, size_t, hipStreamCaptureMode))
HIPLOADER_UNSUPPORTED(hipStreamUpdateCaptureDependencies, (hipStream_t, hipGraphNode_t*, size_t, unsigned HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipThreadExchangeStreamCaptureMode, (hipStreamCaptureMode*))
HIPLOADER_UNSUPPORTED(hipStreamGetCaptureInfo,
                      (hipStream_t, hipStreamCaptureStatus*, unsigned long long* HIPLOADER_DEFAULT(0), hipGraph_t* HIPLOADER_DEFAULT(0),
                       const hipGraphNode_t** HIPLOADER_DEFAULT(0), size_t* HIPLOADER_DEFAULT(0)))

typedef enum hipGraphNodeType {
  hipGraphNodeTypeKernel, hipGraphNodeTypeMemcpy, hipGraphNodeTypeMemset, hipGraphNodeTypeHost, hipGraphNodeTypeGraph,
  hipGraphNodeTypeEmpty, hipGraphNodeTypeWaitEvent, hipGraphNodeTypeEventRecord, hipGraphNodeTypeExtSemaphoreSignal,
  hipGraphNodeTypeExtSemaphoreWait, hipGraphNodeTypeMemAlloc, hipGraphNodeTypeMemFree, hipGraphNodeTypeMemcpyFromSymbol,
  hipGraphNodeTypeMemcpyToSymbol, hipGraphNodeTypeBatchMemOp, hipGraphNodeTypeCount,
} hipGraphNodeType;

typedef struct hipMemcpyNodeParams { int flags, reserved[3]; hipMemcpy3DParms copyParams; } hipMemcpyNodeParams;
typedef struct hipChildGraphNodeParams { hipGraph_t graph; } hipChildGraphNodeParams;
typedef struct hipEventWaitNodeParams { hipEvent_t event; } hipEventWaitNodeParams;
typedef struct hipEventRecordNodeParams { hipEvent_t event; } hipEventRecordNodeParams;
typedef struct hipMemFreeNodeParams { void* dptr; } hipMemFreeNodeParams;

typedef struct hipMemAllocNodeParams {
  hipMemPoolProps poolProps;
  const hipMemAccessDesc* accessDescs;
  size_t accessDescCount, bytesize;
  void* dptr;
} hipMemAllocNodeParams;

typedef struct hipExternalSemaphoreSignalNodeParams {
  hipExternalSemaphore_t* extSemArray;
  const hipExternalSemaphoreSignalParams* paramsArray;
  unsigned numExtSems;
} hipExternalSemaphoreSignalNodeParams;

typedef struct hipExternalSemaphoreWaitNodeParams {
  hipExternalSemaphore_t* extSemArray;
  const hipExternalSemaphoreWaitParams* paramsArray;
  unsigned numExtSems;
} hipExternalSemaphoreWaitNodeParams;

typedef struct hipGraphNodeParams {
  hipGraphNodeType type;
  int reserved0[3];
  union {
    long long reserved1[29];
    hipKernelNodeParams kernel;
    hipMemcpyNodeParams memcpy;
    hipMemsetParams memset;
    hipHostNodeParams host;
    hipChildGraphNodeParams graph;
    hipEventWaitNodeParams eventWait;
    hipEventRecordNodeParams eventRecord;
    hipExternalSemaphoreSignalNodeParams extSemSignal;
    hipExternalSemaphoreWaitNodeParams extSemWait;
    hipMemAllocNodeParams alloc;
    hipMemFreeNodeParams free;
  };
  long long reserved2;
} hipGraphNodeParams;

typedef enum hipAccessProperty { hipAccessPropertyNormal, hipAccessPropertyStreaming, hipAccessPropertyPersisting } hipAccessProperty;

typedef struct hipAccessPolicyWindow {
  void* base_ptr;
  hipAccessProperty hitProp;
  float hitRatio;
  hipAccessProperty missProp;
  size_t num_bytes;
} hipAccessPolicyWindow;

typedef enum hipLaunchAttributeID {
  hipLaunchAttributeAccessPolicyWindow = 1, hipLaunchAttributeCooperative, hipLaunchAttributePriority = 8,
} hipLaunchAttributeID;

typedef union hipLaunchAttributeValue {
  hipAccessPolicyWindow accessPolicyWindow;
  int cooperative, priority;
} hipLaunchAttributeValue;

#define hipKernelNodeAttrID hipLaunchAttributeID
#define hipKernelNodeAttrValue hipLaunchAttributeValue
#define hipKernelNodeAttributeAccessPolicyWindow hipLaunchAttributeAccessPolicyWindow
#define hipKernelNodeAttributeCooperative hipLaunchAttributeCooperative
#define hipKernelNodeAttributePriority hipLaunchAttributePriority

// Adding and removing.
HIPLOADER_UNSUPPORTED(hipGraphAddEventRecordNode, (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, hipEvent_t))
HIPLOADER_UNSUPPORTED(hipGraphAddEventWaitNode, (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, hipEvent_t))
HIPLOADER_UNSUPPORTED(hipGraphAddExternalSemaphoresSignalNode,
                      (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, const hipExternalSemaphoreSignalNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphAddExternalSemaphoresWaitNode,
                      (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, const hipExternalSemaphoreWaitNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphAddMemAllocNode, (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, hipMemAllocNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphAddMemFreeNode, (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, void*))
HIPLOADER_UNSUPPORTED(hipGraphAddMemcpyNodeFromSymbol,
                      (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, void*, const void*, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipGraphAddMemcpyNodeToSymbol,
                      (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, const void*, const void*, size_t, size_t,
                       hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipGraphAddNode, (hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, hipGraphNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphDestroyNode, (hipGraphNode_t))
HIPLOADER_UNSUPPORTED(hipGraphRemoveDependencies, (hipGraph_t, const hipGraphNode_t*, const hipGraphNode_t*, size_t))

// Reading and changing a node.
HIPLOADER_UNSUPPORTED(hipGraphChildGraphNodeGetGraph, (hipGraphNode_t, hipGraph_t*))
HIPLOADER_UNSUPPORTED(hipGraphEventRecordNodeGetEvent, (hipGraphNode_t, hipEvent_t*))
HIPLOADER_UNSUPPORTED(hipGraphEventRecordNodeSetEvent, (hipGraphNode_t, hipEvent_t))
HIPLOADER_UNSUPPORTED(hipGraphEventWaitNodeGetEvent, (hipGraphNode_t, hipEvent_t*))
HIPLOADER_UNSUPPORTED(hipGraphEventWaitNodeSetEvent, (hipGraphNode_t, hipEvent_t))
HIPLOADER_UNSUPPORTED(hipGraphExternalSemaphoresSignalNodeGetParams, (hipGraphNode_t, hipExternalSemaphoreSignalNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphExternalSemaphoresSignalNodeSetParams, (hipGraphNode_t, const hipExternalSemaphoreSignalNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphExternalSemaphoresWaitNodeGetParams, (hipGraphNode_t, hipExternalSemaphoreWaitNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphExternalSemaphoresWaitNodeSetParams, (hipGraphNode_t, const hipExternalSemaphoreWaitNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphGetEdges, (hipGraph_t, hipGraphNode_t*, hipGraphNode_t*, size_t*))
HIPLOADER_UNSUPPORTED(hipGraphHostNodeGetParams, (hipGraphNode_t, hipHostNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphHostNodeSetParams, (hipGraphNode_t, const hipHostNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphKernelNodeCopyAttributes, (hipGraphNode_t, hipGraphNode_t))
HIPLOADER_UNSUPPORTED(hipGraphKernelNodeGetAttribute, (hipGraphNode_t, hipLaunchAttributeID, hipLaunchAttributeValue*))
HIPLOADER_UNSUPPORTED(hipGraphKernelNodeGetParams, (hipGraphNode_t, hipKernelNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphKernelNodeSetAttribute, (hipGraphNode_t, hipLaunchAttributeID, const hipLaunchAttributeValue*))
HIPLOADER_UNSUPPORTED(hipGraphMemAllocNodeGetParams, (hipGraphNode_t, hipMemAllocNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphMemFreeNodeGetParams, (hipGraphNode_t, void*))
HIPLOADER_UNSUPPORTED(hipGraphMemcpyNodeGetParams, (hipGraphNode_t, hipMemcpy3DParms*))
HIPLOADER_UNSUPPORTED(hipGraphMemcpyNodeSetParams, (hipGraphNode_t, const hipMemcpy3DParms*))
HIPLOADER_UNSUPPORTED(hipGraphMemcpyNodeSetParams1D, (hipGraphNode_t, void*, const void*, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipGraphMemcpyNodeSetParamsFromSymbol, (hipGraphNode_t, void*, const void*, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipGraphMemcpyNodeSetParamsToSymbol, (hipGraphNode_t, const void*, const void*, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipGraphMemsetNodeGetParams, (hipGraphNode_t, hipMemsetParams*))
HIPLOADER_UNSUPPORTED(hipGraphMemsetNodeSetParams, (hipGraphNode_t, const hipMemsetParams*))
HIPLOADER_UNSUPPORTED(hipGraphNodeFindInClone, (hipGraphNode_t*, hipGraphNode_t, hipGraph_t))
HIPLOADER_UNSUPPORTED(hipGraphNodeGetDependencies, (hipGraphNode_t, hipGraphNode_t*, size_t*))
HIPLOADER_UNSUPPORTED(hipGraphNodeGetDependentNodes, (hipGraphNode_t, hipGraphNode_t*, size_t*))
HIPLOADER_UNSUPPORTED(hipGraphNodeGetEnabled, (hipGraphExec_t, hipGraphNode_t, unsigned*))
HIPLOADER_UNSUPPORTED(hipGraphNodeGetType, (hipGraphNode_t, hipGraphNodeType*))
HIPLOADER_UNSUPPORTED(hipGraphNodeSetEnabled, (hipGraphExec_t, hipGraphNode_t, unsigned))
HIPLOADER_UNSUPPORTED(hipGraphNodeSetParams, (hipGraphNode_t, hipGraphNodeParams*))

// Instances.
typedef enum hipGraphInstantiateFlags {
  hipGraphInstantiateFlagAutoFreeOnLaunch = 1, hipGraphInstantiateFlagUpload, hipGraphInstantiateFlagDeviceLaunch = 4,
  hipGraphInstantiateFlagUseNodePriority = 8,
} hipGraphInstantiateFlags;

typedef enum hipGraphInstantiateResult {
  hipGraphInstantiateSuccess, hipGraphInstantiateError, hipGraphInstantiateInvalidStructure, hipGraphInstantiateNodeOperationNotSupported,
  hipGraphInstantiateMultipleDevicesNotSupported,
} hipGraphInstantiateResult;

typedef struct hipGraphInstantiateParams {
  hipGraphNode_t errNode_out;
  unsigned long long flags;
  hipGraphInstantiateResult result_out;
  hipStream_t uploadStream;
} hipGraphInstantiateParams;

HIPLOADER_UNSUPPORTED(hipGraphExecChildGraphNodeSetParams, (hipGraphExec_t, hipGraphNode_t, hipGraph_t))
HIPLOADER_UNSUPPORTED(hipGraphExecEventRecordNodeSetEvent, (hipGraphExec_t, hipGraphNode_t, hipEvent_t))
HIPLOADER_UNSUPPORTED(hipGraphExecEventWaitNodeSetEvent, (hipGraphExec_t, hipGraphNode_t, hipEvent_t))
HIPLOADER_UNSUPPORTED(hipGraphExecExternalSemaphoresSignalNodeSetParams,
                      (hipGraphExec_t, hipGraphNode_t, const hipExternalSemaphoreSignalNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphExecExternalSemaphoresWaitNodeSetParams,
                      (hipGraphExec_t, hipGraphNode_t, const hipExternalSemaphoreWaitNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphExecGetFlags, (hipGraphExec_t, unsigned long long*))
HIPLOADER_UNSUPPORTED(hipGraphExecHostNodeSetParams, (hipGraphExec_t, hipGraphNode_t, const hipHostNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphExecMemcpyNodeSetParams, (hipGraphExec_t, hipGraphNode_t, hipMemcpy3DParms*))
HIPLOADER_UNSUPPORTED(hipGraphExecMemcpyNodeSetParams1D, (hipGraphExec_t, hipGraphNode_t, void*, const void*, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipGraphExecMemcpyNodeSetParamsFromSymbol,
                      (hipGraphExec_t, hipGraphNode_t, void*, const void*, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipGraphExecMemcpyNodeSetParamsToSymbol,
                      (hipGraphExec_t, hipGraphNode_t, const void*, const void*, size_t, size_t, hipMemcpyKind))
HIPLOADER_UNSUPPORTED(hipGraphExecMemsetNodeSetParams, (hipGraphExec_t, hipGraphNode_t, const hipMemsetParams*))
HIPLOADER_UNSUPPORTED(hipGraphExecNodeSetParams, (hipGraphExec_t, hipGraphNode_t, hipGraphNodeParams*))
HIPLOADER_UNSUPPORTED(hipGraphInstantiateWithParams, (hipGraphExec_t*, hipGraph_t, hipGraphInstantiateParams*))

// What a graph owns.
typedef struct hipUserObject* hipUserObject_t;
typedef enum hipUserObjectFlags { hipUserObjectNoDestructorSync = 1 } hipUserObjectFlags;
typedef enum hipUserObjectRetainFlags { hipGraphUserObjectMove = 1 } hipUserObjectRetainFlags;
typedef enum hipGraphMemAttributeType {
  hipGraphMemAttrUsedMemCurrent, hipGraphMemAttrUsedMemHigh, hipGraphMemAttrReservedMemCurrent, hipGraphMemAttrReservedMemHigh,
} hipGraphMemAttributeType;

HIPLOADER_UNSUPPORTED(hipDeviceGetGraphMemAttribute, (int, hipGraphMemAttributeType, void*))
HIPLOADER_UNSUPPORTED(hipDeviceGraphMemTrim, (int))
HIPLOADER_UNSUPPORTED(hipDeviceSetGraphMemAttribute, (int, hipGraphMemAttributeType, void*))
HIPLOADER_UNSUPPORTED(hipGraphReleaseUserObject, (hipGraph_t, hipUserObject_t, unsigned HIPLOADER_DEFAULT(1)))
HIPLOADER_UNSUPPORTED(hipGraphRetainUserObject, (hipGraph_t, hipUserObject_t, unsigned HIPLOADER_DEFAULT(1), unsigned HIPLOADER_DEFAULT(0)))
HIPLOADER_UNSUPPORTED(hipUserObjectCreate, (hipUserObject_t*, void*, hipHostFn_t, unsigned, unsigned))
HIPLOADER_UNSUPPORTED(hipUserObjectRelease, (hipUserObject_t, unsigned HIPLOADER_DEFAULT(1)))
HIPLOADER_UNSUPPORTED(hipUserObjectRetain, (hipUserObject_t, unsigned HIPLOADER_DEFAULT(1)))

typedef enum hipGraphDebugDotFlags {
  hipGraphDebugDotFlagsVerbose = 1, hipGraphDebugDotFlagsKernelNodeParams = 4, hipGraphDebugDotFlagsMemcpyNodeParams = 8,
  hipGraphDebugDotFlagsMemsetNodeParams = 16, hipGraphDebugDotFlagsHostNodeParams = 32, hipGraphDebugDotFlagsEventNodeParams = 64,
  hipGraphDebugDotFlagsExtSemasSignalNodeParams = 128, hipGraphDebugDotFlagsExtSemasWaitNodeParams = 256,
  hipGraphDebugDotFlagsKernelNodeAttributes = 512, hipGraphDebugDotFlagsHandles = 1024,
} hipGraphDebugDotFlags;

HIPLOADER_UNSUPPORTED(hipGraphDebugDotPrint, (hipGraph_t, const char*, unsigned))
