// Streams and events.
#pragma once

typedef struct ihipEvent_t* hipEvent_t;
typedef void (*hipHostFn_t)(void* data);
typedef void (*hipStreamCallback_t)(hipStream_t stream, hipError_t status, void* data);

// Macros, so that programs can pass hipStreamDefault as a stream.
#define hipStreamDefault 0
#define hipStreamNonBlocking 1
#define hipStreamLegacy ((hipStream_t)1)
#define hipStreamPerThread ((hipStream_t)2)

HIPLOADER_FORWARD(hipStreamCreateWithPriority, (hipStream_t* stream, unsigned flags, int priority), (stream, flags, priority))
HIPLOADER_FORWARD(hipStreamDestroy, (hipStream_t stream), (stream))
HIPLOADER_FORWARD(hipStreamSynchronize, (hipStream_t stream), (stream))
HIPLOADER_FORWARD(hipStreamQuery, (hipStream_t stream), (stream))
HIPLOADER_FORWARD(hipStreamGetFlags, (hipStream_t stream, unsigned* flags), (stream, flags))
HIPLOADER_FORWARD(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags HIPLOADER_DEFAULT(0)), (stream, event, flags))
HIPLOADER_FORWARD(hipLaunchHostFunc, (hipStream_t stream, hipHostFn_t function, void* data), (stream, function, data))
HIPLOADER_FORWARD(hipStreamAddCallback, (hipStream_t stream, hipStreamCallback_t callback, void* data, unsigned flags),
                  (stream, callback, data, flags))

static inline hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) { return hipStreamCreateWithPriority(stream, flags, 0); }
static inline hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }

// There is one priority, to which any other is clamped.
static inline hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = 0;
  return hipSuccess;
}

static inline hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  unsigned flags;
  hipError_t error = hipStreamGetFlags(stream, &flags);
  return error ? error : hiploaderAnswer(priority, 0);
}

static inline hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  unsigned flags;
  hipError_t error = hipStreamGetFlags(stream, &flags);
  return error ? error : hiploaderAnswer(device, 0);
}

#define hipEventDefault 0
#define hipEventBlockingSync 1
#define hipEventDisableTiming 2
#define hipEventInterprocess 4
#define hipEventRecordDefault 0
#define hipEventRecordExternal 1
#define hipEventWaitDefault 0
#define hipEventWaitExternal 1

HIPLOADER_FORWARD(hipEventCreateWithFlags, (hipEvent_t* event, unsigned flags), (event, flags))
HIPLOADER_FORWARD(hipEventDestroy, (hipEvent_t event), (event))
HIPLOADER_FORWARD(hipEventRecord, (hipEvent_t event, hipStream_t stream HIPLOADER_DEFAULT(0)), (event, stream))
HIPLOADER_FORWARD(hipEventSynchronize, (hipEvent_t event), (event))
HIPLOADER_FORWARD(hipEventQuery, (hipEvent_t event), (event))
HIPLOADER_FORWARD(hipEventElapsedTime, (float* milliseconds, hipEvent_t start, hipEvent_t end), (milliseconds, start, end))

static inline hipError_t hipEventCreate(hipEvent_t* event) { return hipEventCreateWithFlags(event, hipEventDefault); }

static inline hipError_t hipEventRecordWithFlags(hipEvent_t event, hipStream_t stream HIPLOADER_DEFAULT(0), unsigned flags HIPLOADER_DEFAULT(0)) {
  return flags ? hiploaderUnsupported("hipEventRecordWithFlags") : hipEventRecord(event, stream);
}

#ifdef __cplusplus
static inline hipError_t hipEventCreate(hipEvent_t* event, unsigned flags) { return hipEventCreateWithFlags(event, flags); }
#endif
