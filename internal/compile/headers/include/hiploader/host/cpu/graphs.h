// Graphs, captured from streams or built node by node.
#pragma once

typedef struct ihipGraph* hipGraph_t;
typedef struct hipGraphNode* hipGraphNode_t;
typedef struct hipGraphExec* hipGraphExec_t;

typedef enum hipStreamCaptureMode {
  hipStreamCaptureModeGlobal,
  hipStreamCaptureModeThreadLocal,
  hipStreamCaptureModeRelaxed,
} hipStreamCaptureMode;

typedef enum hipStreamCaptureStatus {
  hipStreamCaptureStatusNone,
  hipStreamCaptureStatusActive,
  hipStreamCaptureStatusInvalidated,
} hipStreamCaptureStatus;

typedef enum hipGraphExecUpdateResult {
  hipGraphExecUpdateSuccess,
  hipGraphExecUpdateError,
  hipGraphExecUpdateErrorTopologyChanged,
  hipGraphExecUpdateErrorNodeTypeChanged,
  hipGraphExecUpdateErrorFunctionChanged,
  hipGraphExecUpdateErrorParametersChanged,
  hipGraphExecUpdateErrorNotSupported,
  hipGraphExecUpdateErrorUnsupportedFunctionChange,
} hipGraphExecUpdateResult;

// The order of the members differs between vendors, so programs set them by name.
typedef struct hiploaderLaunchParams hipKernelNodeParams;

typedef struct hipMemsetParams {
  void* dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
} hipMemsetParams;

typedef struct hipHostNodeParams {
  hipHostFn_t fn;
  void* userData;
} hipHostNodeParams;

HIPLOADER_FORWARD(hipStreamBeginCapture, (hipStream_t stream, hipStreamCaptureMode mode), (stream, mode))
HIPLOADER_FORWARD(hipStreamEndCapture, (hipStream_t stream, hipGraph_t* graph), (stream, graph))
HIPLOADER_FORWARD(hipStreamIsCapturing, (hipStream_t stream, hipStreamCaptureStatus* status), (stream, status))

HIPLOADER_FORWARD(hipGraphCreate, (hipGraph_t* graph, unsigned flags), (graph, flags))
HIPLOADER_FORWARD(hipGraphClone, (hipGraph_t* clone, hipGraph_t graph), (clone, graph))
HIPLOADER_FORWARD(hipGraphDestroy, (hipGraph_t graph), (graph))
HIPLOADER_FORWARD(hipGraphGetNodes, (hipGraph_t graph, hipGraphNode_t* nodes, size_t* count), (graph, nodes, count))
HIPLOADER_FORWARD(hipGraphGetRootNodes, (hipGraph_t graph, hipGraphNode_t* nodes, size_t* count), (graph, nodes, count))
HIPLOADER_FORWARD(hipGraphAddDependencies, (hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to, size_t count),
                  (graph, from, to, count))

#define HIPLOADER_ADD_NODE(name, Param)                                                                                         \
  HIPLOADER_FORWARD(name, (hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count, Param parameters), \
                    (node, graph, after, count, parameters))
HIPLOADER_ADD_NODE(hipGraphAddKernelNode, const hipKernelNodeParams*)
HIPLOADER_ADD_NODE(hipGraphAddMemcpyNode, const hipMemcpy3DParms*)
HIPLOADER_ADD_NODE(hipGraphAddMemsetNode, const hipMemsetParams*)
HIPLOADER_ADD_NODE(hipGraphAddHostNode, const hipHostNodeParams*)
HIPLOADER_ADD_NODE(hipGraphAddChildGraphNode, hipGraph_t)
HIPLOADER_FORWARD(hipGraphAddEmptyNode, (hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count),
                  (node, graph, after, count))

static inline hipError_t hipGraphAddMemcpyNode1D(hipGraphNode_t* node, hipGraph_t graph, const hipGraphNode_t* after, size_t count, void* dst,
                                                 const void* src, size_t bytes, hipMemcpyKind kind) {
  hipMemcpy3DParms copy = {NULL, {0, 0, 0}, {(void*)src, bytes, bytes, 1}, NULL, {0, 0, 0}, {dst, bytes, bytes, 1}, {bytes, 1, 1}, kind};
  return hipGraphAddMemcpyNode(node, graph, after, count, &copy);
}

HIPLOADER_FORWARD(hipGraphKernelNodeSetParams, (hipGraphNode_t node, const hipKernelNodeParams* parameters), (node, parameters))

HIPLOADER_FORWARD(hipGraphInstantiateWithFlags, (hipGraphExec_t* instance, hipGraph_t graph, unsigned long long flags HIPLOADER_DEFAULT(0)),
                  (instance, graph, flags))
HIPLOADER_FORWARD(hipGraphLaunch, (hipGraphExec_t instance, hipStream_t stream), (instance, stream))
HIPLOADER_FORWARD(hipGraphUpload, (hipGraphExec_t instance, hipStream_t stream), (instance, stream))
HIPLOADER_FORWARD(hipGraphExecDestroy, (hipGraphExec_t instance), (instance))
HIPLOADER_FORWARD(hipGraphExecKernelNodeSetParams, (hipGraphExec_t instance, hipGraphNode_t node, const hipKernelNodeParams* parameters),
                  (instance, node, parameters))
HIPLOADER_FORWARD(hipGraphExecUpdate, (hipGraphExec_t instance, hipGraph_t graph, hipGraphNode_t* culprit, hipGraphExecUpdateResult* result),
                  (instance, graph, culprit, result))

static inline hipError_t hipGraphInstantiate(hipGraphExec_t* instance, hipGraph_t graph, hipGraphNode_t* culprit, char* log, size_t logBytes) {
  if (culprit) *culprit = NULL;
  if (log && logBytes) *log = 0;
  return hipGraphInstantiateWithFlags(instance, graph, 0);
}

#ifdef __cplusplus
// The forms of CUDA 12.
static inline hipError_t hipGraphInstantiate(hipGraphExec_t* instance, hipGraph_t graph, unsigned long long flags = 0) {
  return hipGraphInstantiateWithFlags(instance, graph, flags);
}

struct hipGraphExecUpdateResultInfo {
  hipGraphExecUpdateResult result;
  hipGraphNode_t errorNode, errorFromNode;
};

static inline hipError_t hipGraphExecUpdate(hipGraphExec_t instance, hipGraph_t graph, hipGraphExecUpdateResultInfo* info) {
  return info ? hipGraphExecUpdate(instance, graph, &info->errorNode, &info->result) : hiploaderFail(hipErrorInvalidValue);
}
#endif
