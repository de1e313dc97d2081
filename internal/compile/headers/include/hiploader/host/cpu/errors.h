// Error codes. Their names and texts need no runtime, so that its absence can be reported.
#pragma once

#define HIPLOADER_ERRORS(X) \
  X(hipSuccess, 0, "no error") \
  X(hipErrorInvalidValue, 1, "invalid argument") \
  X(hipErrorOutOfMemory, 2, "out of memory") \
  X(hipErrorNotInitialized, 3, "initialization error") \
  X(hipErrorDeinitialized, 4, "driver shutting down") \
  X(hipErrorProfilerDisabled, 5, "the profiler is disabled") \
  X(hipErrorProfilerNotInitialized, 6, "the profiler is not initialized") \
  X(hipErrorProfilerAlreadyStarted, 7, "the profiler has already started") \
  X(hipErrorProfilerAlreadyStopped, 8, "the profiler has already stopped") \
  X(hipErrorInvalidConfiguration, 9, "invalid configuration argument") \
  X(hipErrorInvalidPitchValue, 12, "invalid pitch argument") \
  X(hipErrorInvalidSymbol, 13, "invalid device symbol") \
  X(hipErrorInvalidDevicePointer, 17, "invalid device pointer") \
  X(hipErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy") \
  X(hipErrorInsufficientDriver, 35, "driver version is insufficient for runtime version") \
  X(hipErrorMissingConfiguration, 52, "launch without a configuration") \
  X(hipErrorPriorLaunchFailure, 53, "an earlier launch failed") \
  X(hipErrorInvalidDeviceFunction, 98, "invalid device function") \
  X(hipErrorNoDevice, 100, "no device is available") \
  X(hipErrorInvalidDevice, 101, "invalid device ordinal") \
  X(hipErrorInvalidImage, 200, "device kernel image is invalid") \
  X(hipErrorInvalidContext, 201, "invalid device context") \
  X(hipErrorContextAlreadyCurrent, 202, "context is already current") \
  X(hipErrorMapFailed, 205, "mapping failed") \
  X(hipErrorUnmapFailed, 206, "unmapping failed") \
  X(hipErrorArrayIsMapped, 207, "array is mapped") \
  X(hipErrorAlreadyMapped, 208, "resource is already mapped") \
  X(hipErrorNoBinaryForGpu, 209, "no kernel image is available for execution on the device") \
  X(hipErrorAlreadyAcquired, 210, "resource is already acquired") \
  X(hipErrorNotMapped, 211, "resource is not mapped") \
  X(hipErrorNotMappedAsArray, 212, "resource is not mapped as an array") \
  X(hipErrorNotMappedAsPointer, 213, "resource is not mapped as a pointer") \
  X(hipErrorECCNotCorrectable, 214, "uncorrectable ECC error") \
  X(hipErrorUnsupportedLimit, 215, "limit is not supported on this device") \
  X(hipErrorContextAlreadyInUse, 216, "context is in use by another thread") \
  X(hipErrorPeerAccessUnsupported, 217, "peer access is not supported between these devices") \
  X(hipErrorInvalidKernelFile, 218, "invalid kernel file") \
  X(hipErrorInvalidGraphicsContext, 219, "invalid graphics context") \
  X(hipErrorInvalidSource, 300, "device kernel source is invalid") \
  X(hipErrorFileNotFound, 301, "file not found") \
  X(hipErrorSharedObjectSymbolNotFound, 302, "shared object symbol not found") \
  X(hipErrorSharedObjectInitFailed, 303, "shared object initialization failed") \
  X(hipErrorOperatingSystem, 304, "operating system call failed") \
  X(hipErrorInvalidHandle, 400, "invalid resource handle") \
  X(hipErrorIllegalState, 401, "the operation cannot be performed in the present state") \
  X(hipErrorNotFound, 500, "named symbol not found") \
  X(hipErrorNotReady, 600, "device not ready") \
  X(hipErrorIllegalAddress, 700, "an illegal memory access was encountered") \
  X(hipErrorLaunchOutOfResources, 701, "too many resources requested for launch") \
  X(hipErrorLaunchTimeOut, 702, "the launch timed out") \
  X(hipErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled") \
  X(hipErrorPeerAccessNotEnabled, 705, "peer access has not been enabled") \
  X(hipErrorSetOnActiveProcess, 708, "cannot set while the device is active") \
  X(hipErrorContextIsDestroyed, 709, "context is destroyed") \
  X(hipErrorAssert, 710, "device-side assert triggered") \
  X(hipErrorHostMemoryAlreadyRegistered, 712, "host memory is already registered") \
  X(hipErrorHostMemoryNotRegistered, 713, "host memory is not registered") \
  X(hipErrorLaunchFailure, 719, "unspecified launch failure") \
  X(hipErrorCooperativeLaunchTooLarge, 720, "too many blocks in cooperative launch") \
  X(hipErrorNotSupported, 801, "operation not supported") \
  X(hipErrorStreamCaptureUnsupported, 900, "operation not permitted when stream is capturing") \
  X(hipErrorStreamCaptureInvalidated, 901, "an earlier error invalidated the capture") \
  X(hipErrorStreamCaptureMerge, 902, "operation would merge separate captures") \
  X(hipErrorStreamCaptureUnmatched, 903, "capture was not begun in this stream") \
  X(hipErrorStreamCaptureUnjoined, 904, "capturing stream has unjoined work") \
  X(hipErrorStreamCaptureIsolation, 905, "dependency on work outside the capture") \
  X(hipErrorStreamCaptureImplicit, 906, "the null stream would depend on a capturing stream") \
  X(hipErrorCapturedEvent, 907, "event was last recorded in a capturing stream") \
  X(hipErrorStreamCaptureWrongThread, 908, "capture was begun by another thread") \
  X(hipErrorGraphExecUpdateFailure, 910, "the graph does not match its instance") \
  X(hipErrorInvalidChannelDescriptor, 911, "invalid channel descriptor") \
  X(hipErrorInvalidTexture, 912, "invalid texture") \
  X(hipErrorUnknown, 999, "unknown error") \
  X(hipErrorRuntimeMemory, 1052, "a memory call of the runtime failed") \
  X(hipErrorRuntimeOther, 1053, "a call of the runtime failed") \
  X(hipErrorTbd, 1054, "unknown error")

typedef enum hipError_t { HIPLOADER_ERRORS(HIPLOADER_ENUMERATOR) } hipError_t;

static inline const char* hipGetErrorName(hipError_t error) {
  switch (error) { HIPLOADER_ERRORS(HIPLOADER_NAME_CASE) }
  return "hipErrorUnknown";
}

static inline const char* hipGetErrorString(hipError_t error) {
  switch (error) { HIPLOADER_ERRORS(HIPLOADER_TEXT_CASE) }
  return "unknown error";
}

#define hipErrorMemoryAllocation hipErrorOutOfMemory
#define hipErrorInitializationError hipErrorNotInitialized
#define hipErrorMapBufferObjectFailed hipErrorMapFailed
#define hipErrorInvalidResourceHandle hipErrorInvalidHandle

HIPLOADER_FORWARD(hipGetLastError, (void), ())
HIPLOADER_FORWARD(hipPeekAtLastError, (void), ())
