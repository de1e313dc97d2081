// Contexts. Each is its device's primary one, and only stands for the ordinal.
#pragma once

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

static inline hipError_t hipCtxGetFlags(unsigned* flags) { return hipGetDeviceFlags(flags); }
static inline hipError_t hipCtxGetCacheConfig(hipFuncCache_t* preference) { return hipDeviceGetCacheConfig(preference); }
static inline hipError_t hipCtxSetCacheConfig(hipFuncCache_t preference) { return hipDeviceSetCacheConfig(preference); }

HIPLOADER_UNSUPPORTED(hipCtxDisablePeerAccess, (hipCtx_t))
HIPLOADER_UNSUPPORTED(hipCtxEnablePeerAccess, (hipCtx_t, unsigned))
HIPLOADER_UNSUPPORTED(hipCtxGetApiVersion, (hipCtx_t, int*))
HIPLOADER_UNSUPPORTED(hipCtxGetSharedMemConfig, (hipSharedMemConfig*))
HIPLOADER_UNSUPPORTED(hipCtxSetSharedMemConfig, (hipSharedMemConfig))
HIPLOADER_UNSUPPORTED(hipDevicePrimaryCtxGetState, (hipDevice_t, unsigned*, int*))
HIPLOADER_UNSUPPORTED(hipDevicePrimaryCtxReset, (hipDevice_t))
HIPLOADER_UNSUPPORTED(hipDevicePrimaryCtxSetFlags, (hipDevice_t, unsigned))
