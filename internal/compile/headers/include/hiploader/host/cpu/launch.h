// Launching the library's own kernels, which are known by their addresses.
#pragma once

static inline hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** args, size_t sharedBytes HIPLOADER_DEFAULT(0),
                                         hipStream_t stream HIPLOADER_DEFAULT(0)) {
  return hiploaderLaunchAs(0, kernel, grid, block, sharedBytes, stream, args, NULL);
}

static inline hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** args,
                                                    size_t sharedBytes HIPLOADER_DEFAULT(0), hipStream_t stream HIPLOADER_DEFAULT(0)) {
  return hiploaderLaunchAs(hiploaderLaunchCooperative, kernel, grid, block, sharedBytes, stream, args, NULL);
}

typedef struct hipFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes, preferredShmemCarveout;
} hipFuncAttributes;

typedef enum hipFuncAttribute {
  hipFuncAttributeMaxDynamicSharedMemorySize = 8,
  hipFuncAttributePreferredSharedMemoryCarveout = 9,
  hipFuncAttributeMax,
} hipFuncAttribute;

enum { hipSharedmemCarveoutDefault = -1, hipSharedmemCarveoutMaxL1 = 0, hipSharedmemCarveoutMaxShared = 100 };
enum { hipOccupancyDefault, hipOccupancyDisableCachingOverride };

HIPLOADER_FORWARD(hipFuncGetAttributes, (hipFuncAttributes* attributes, const void* kernel), (attributes, kernel))
HIPLOADER_FORWARD(hipFuncSetAttribute, (const void* kernel, hipFuncAttribute attribute, int value), (kernel, attribute, value))
HIPLOADER_FORWARD(hipFuncSetCacheConfig, (const void* kernel, hipFuncCache_t preference), (kernel, preference))
HIPLOADER_FORWARD(hipOccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks, const void* kernel, int threads, size_t sharedBytes),
                  (blocks, kernel, threads, sharedBytes))
HIPLOADER_FORWARD(hipOccupancyMaxPotentialBlockSize,
                  (int* grid, int* threads, const void* kernel, size_t sharedBytes HIPLOADER_DEFAULT(0), int limit HIPLOADER_DEFAULT(0)),
                  (grid, threads, kernel, sharedBytes, limit))

static inline hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads, size_t sharedBytes,
                                                                               unsigned flags HIPLOADER_DEFAULT(hipOccupancyDefault)) {
  return hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (hipFunction_t)kernel, threads, sharedBytes, flags);
}

static inline hipError_t hipFuncSetSharedMemConfig(const void* kernel, hipSharedMemConfig banks) {
  hipError_t error = hipFuncSetCacheConfig(kernel, hipFuncCachePreferNone);
  return error || (unsigned)banks <= hipSharedMemBankSizeEightByte ? error : hiploaderFail(hipErrorInvalidValue);
}

// A kernel's address serves as its handle.
static inline hipError_t hipGetFuncBySymbol(hipFunction_t* function, const void* kernel) {
  hipError_t error = function ? hipFuncSetCacheConfig(kernel, hipFuncCachePreferNone) : hiploaderFail(hipErrorInvalidValue);
  if (!error) *function = (hipFunction_t)kernel;
  return error;
}

// Queued kernels must finish before their code is unmapped, and another library may get their addresses.
HIPLOADER_FORWARD(hiploaderUnloading, (void), ())
__attribute__((destructor(101), used)) static void hiploaderOnUnload(void) {
  if (hiploaderOwner == hiploaderPid()) (void)hiploaderUnloading();
}

#ifdef __cplusplus
template <class _Kernel> hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, _Kernel* kernel) {
  return hipFuncGetAttributes(attributes, (const void*)kernel);
}
template <class _Kernel> hipError_t hipFuncSetAttribute(_Kernel* kernel, hipFuncAttribute attribute, int value) {
  return hipFuncSetAttribute((const void*)kernel, attribute, value);
}
template <class _Kernel> hipError_t hipFuncSetCacheConfig(_Kernel* kernel, hipFuncCache_t preference) {
  return hipFuncSetCacheConfig((const void*)kernel, preference);
}
template <class _Kernel> hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, _Kernel kernel, int threads, size_t sharedBytes) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, threads, sharedBytes);
}
template <class _Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, _Kernel kernel, int threads, size_t sharedBytes, unsigned flags) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (const void*)kernel, threads, sharedBytes, flags);
}
template <class _Kernel>
hipError_t hipOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* threads, _Kernel kernel, size_t sharedBytes = 0, int limit = 0, unsigned flags = 0) {
  return hipModuleOccupancyMaxPotentialBlockSizeWithFlags(grid, threads, (hipFunction_t)kernel, sharedBytes, limit, flags);
}
template <class _Kernel>
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* threads, _Kernel kernel, size_t sharedBytes = 0, int limit = 0) {
  return hipOccupancyMaxPotentialBlockSize(grid, threads, (const void*)kernel, sharedBytes, limit);
}

// The largest block that can run, with the shared memory that sharedBytesOf wants for it.
template <class _Kernel, class _Function>
hipError_t hipOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(int* grid, int* threads, _Kernel kernel, _Function sharedBytesOf, int limit = 0,
                                                                  unsigned flags = 0) {
  hipError_t error = hipOccupancyMaxPotentialBlockSizeWithFlags(grid, threads, kernel, 0, limit, flags);
  for (limit = error ? 0 : *threads; limit > 0; limit /= 2) {
    error = hipOccupancyMaxPotentialBlockSize(grid, threads, kernel, sharedBytesOf(limit), limit);
    if (error || *threads) break;
  }
  return error;
}
template <class _Kernel, class _Function>
hipError_t hipOccupancyMaxPotentialBlockSizeVariableSMem(int* grid, int* threads, _Kernel kernel, _Function sharedBytesOf, int limit = 0) {
  return hipOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid, threads, kernel, sharedBytesOf, limit);
}

// What kernel<<<...>>>(...) is rewritten to use.
namespace __hiploader {

struct LaunchConfig {
  dim3 grid, block;
  size_t sharedBytes;
  hipStream_t stream;
  LaunchConfig(dim3 grid, dim3 block, size_t sharedBytes = 0, hipStream_t stream = 0)
      : grid(grid), block(block), sharedBytes(sharedBytes), stream(stream) {}
};

static inline void launch(const LaunchConfig& config, const void* kernel, void** args) {
  (void)hiploaderLaunchAs(hiploaderLaunchSilent, kernel, config.grid, config.block, config.sharedBytes, config.stream, args, NULL);
}

}  // namespace __hiploader
#endif
