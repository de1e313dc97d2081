// Modules, libraries and their kernels. These calls reach the runtime on NVIDIA too.
#pragma once

#include <hiploader/host/jit.h>

typedef int hipDevice_t;
typedef void* hipDeviceptr_t;
typedef struct ihipModule_t* hipModule_t;
typedef struct ihipLibrary_t* hipLibrary_t;
typedef struct ihipModuleSymbol_t* hipFunction_t;
typedef struct ihipKernel_t* hipKernel_t;

// Makes error the thread's last, and returns it.
HIPLOADER_FORWARD(hiploaderFail, (hipError_t error), (error))
// Fails with hipErrorNotSupported, and has the report name the call.
HIPLOADER_FORWARD(hiploaderUnsupported, (const char* call), (call))

typedef enum hipLibraryOption { hipLibraryHostUniversalFunctionAndDataTable, hipLibraryBinaryIsPreserved } hipLibraryOption;

HIPLOADER_FORWARD(hipModuleLoad, (hipModule_t* module, const char* path), (module, path))
HIPLOADER_FORWARD(hipModuleLoadData, (hipModule_t* module, const void* image), (module, image))
HIPLOADER_FORWARD(hipModuleLoadDataEx, (hipModule_t* module, const void* image, unsigned count, hipJitOption* options, void** values),
                  (module, image, count, options, values))
HIPLOADER_FORWARD(hipModuleUnload, (hipModule_t module), (module))
HIPLOADER_FORWARD(hipModuleGetFunction, (hipFunction_t* function, hipModule_t module, const char* name), (function, module, name))
HIPLOADER_FORWARD(hipModuleGetFunctionCount, (unsigned* count, hipModule_t module), (count, module))
HIPLOADER_FORWARD(hipModuleGetGlobal, (hipDeviceptr_t* ptr, size_t* bytes, hipModule_t module, const char* name),
                  (ptr, bytes, module, name))

HIPLOADER_FORWARD(hipLibraryLoadData,
                  (hipLibrary_t* library, const void* image, hipJitOption* jit, void** jitValues, unsigned jitCount,
                   hipLibraryOption* options, void** values, unsigned count),
                  (library, image, jit, jitValues, jitCount, options, values, count))
HIPLOADER_FORWARD(hipLibraryLoadFromFile,
                  (hipLibrary_t* library, const char* path, hipJitOption* jit, void** jitValues, unsigned jitCount,
                   hipLibraryOption* options, void** values, unsigned count),
                  (library, path, jit, jitValues, jitCount, options, values, count))
HIPLOADER_FORWARD(hipLibraryUnload, (hipLibrary_t library), (library))
HIPLOADER_FORWARD(hipLibraryGetKernel, (hipKernel_t* kernel, hipLibrary_t library, const char* name), (kernel, library, name))
HIPLOADER_FORWARD(hipLibraryGetKernelCount, (unsigned* count, hipLibrary_t library), (count, library))
HIPLOADER_FORWARD(hipLibraryEnumerateKernels, (hipKernel_t* kernels, unsigned count, hipLibrary_t library), (kernels, count, library))
HIPLOADER_FORWARD(hipLibraryGetGlobal, (void** ptr, size_t* bytes, hipLibrary_t library, const char* name), (ptr, bytes, library, name))
HIPLOADER_FORWARD(hipKernelGetLibrary, (hipLibrary_t* library, hipKernel_t kernel), (library, kernel))
HIPLOADER_FORWARD(hipKernelGetFunction, (hipFunction_t* function, hipKernel_t kernel), (function, kernel))
HIPLOADER_FORWARD(hipKernelGetName, (const char** name, hipKernel_t kernel), (name, kernel))
HIPLOADER_FORWARD(hipKernelGetParamInfo, (hipKernel_t kernel, size_t index, size_t* offset, size_t* bytes), (kernel, index, offset, bytes))

typedef enum hipFunction_attribute {
  HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, HIP_FUNC_ATTRIBUTE_NUM_REGS, HIP_FUNC_ATTRIBUTE_PTX_VERSION, HIP_FUNC_ATTRIBUTE_BINARY_VERSION,
  HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA, HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
  HIP_FUNC_ATTRIBUTE_MAX,
} hipFunction_attribute;

HIPLOADER_FORWARD(hipFuncGetAttribute, (int* value, hipFunction_attribute attribute, hipFunction_t function), (value, attribute, function))
HIPLOADER_FORWARD(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks, hipFunction_t function, int threads, size_t sharedBytes),
                  (blocks, function, threads, sharedBytes))
HIPLOADER_FORWARD(hipModuleOccupancyMaxPotentialBlockSize, (int* grid, int* threads, hipFunction_t function, size_t sharedBytes, int limit),
                  (grid, threads, function, sharedBytes, limit))

// The one flag is about a cache, and changes no count.
static inline hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, hipFunction_t function, int threads,
                                                                                     size_t sharedBytes, unsigned flags) {
  return flags > 1 ? hiploaderFail(hipErrorInvalidValue) : hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, sharedBytes);
}
static inline hipError_t hipModuleOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* threads, hipFunction_t function, size_t sharedBytes,
                                                                          int limit, unsigned flags) {
  return flags > 1 ? hiploaderFail(hipErrorInvalidValue) : hipModuleOccupancyMaxPotentialBlockSize(grid, threads, function, sharedBytes, limit);
}

#define HIP_LAUNCH_PARAM_BUFFER_POINTER ((void*)1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE ((void*)2)
#define HIP_LAUNCH_PARAM_END ((void*)3)

typedef struct hiploaderLaunchParams {
  const void* func;  // a handle or, on the CPU device, a kernel's address
  dim3 gridDim, blockDim;
  size_t sharedMemBytes;
  void** kernelParams;
  void** extra;
} hiploaderLaunchParams;

// Which call asked for a launch decides the code that refuses it.
enum {
  hiploaderLaunchFromModule = 1,
  hiploaderLaunchCooperative = 2,
  hiploaderLaunchSilent = 4,  // the caller gets no result
  hiploaderLaunchOnCudaStream = 8,
};

HIPLOADER_FORWARD(hiploaderLaunch, (const hiploaderLaunchParams* launch, hipStream_t stream, unsigned how), (launch, stream, how))

static inline hipError_t hiploaderLaunchAs(unsigned how, const void* kernel, dim3 grid, dim3 block, size_t sharedBytes,
                                           hipStream_t stream, void** args, void** extra) {
  hiploaderLaunchParams launch = {kernel, grid, block, sharedBytes, args, extra};
#ifdef HIPLOADER_NVIDIA
  how |= hiploaderLaunchOnCudaStream;
#endif
  return hiploaderLaunch(&launch, stream, how);
}

static inline hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                                               unsigned blockY, unsigned blockZ, unsigned sharedBytes, hipStream_t stream, void** args,
                                               void** extra) {
  dim3 grid = {gridX, gridY, gridZ}, block = {blockX, blockY, blockZ};
  return hiploaderLaunchAs(hiploaderLaunchFromModule, function, grid, block, sharedBytes, stream, args, extra);
}

static inline hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned gridX, unsigned gridY, unsigned gridZ,
                                                          unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                                                          hipStream_t stream, void** args) {
  dim3 grid = {gridX, gridY, gridZ}, block = {blockX, blockY, blockZ};
  return hiploaderLaunchAs(hiploaderLaunchFromModule | hiploaderLaunchCooperative, function, grid, block, sharedBytes, stream, args, NULL);
}
