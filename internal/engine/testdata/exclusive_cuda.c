// A libcuda for one GPU in exclusive-process mode, on which a lock of LOCK_FILE is the context.
// It runs no kernel, and a grid of 13 blocks faults. The test adds all other functions, which do nothing.
#include <cuda.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static int context = -1;
static CUresult fault;

CUresult cuDevicePrimaryCtxRetain(CUcontext* result, CUdevice device) {
  if (context < 0) context = open(LOCK_FILE, O_RDONLY);
  *result = (CUcontext)&context;
  return flock(context, LOCK_EX | LOCK_NB) ? CUDA_ERROR_DEVICE_UNAVAILABLE : CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: *value = CU_COMPUTEMODE_EXCLUSIVE_PROCESS; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *value = 32; break;
    default: *value = 1024;
  }
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, CUstream s, void** parameters, void** extra) {
  if (gx == 13) fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue32(CUstream s, CUdeviceptr to, cuuint32_t value, unsigned flags) {
  if (!fault) __atomic_store_n((cuuint32_t*)to, value, __ATOMIC_RELEASE);
  return fault;
}

CUresult cuStreamQuery(CUstream s) { return fault; }
CUresult cuStreamSynchronize(CUstream s) { return fault; }
CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) { return *bytes = 80ull << 30, CUDA_SUCCESS; }
CUresult cuMemHostGetDevicePointer(CUdeviceptr* result, void* host, unsigned flags) { return *result = (CUdeviceptr)host, CUDA_SUCCESS; }
CUresult cuStreamCreate(CUstream* result, unsigned flags) { return *result = (CUstream)1, CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule* result, const void* image) { return *result = (CUmodule)1, CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction* result, CUmodule m, const char* name) { return *result = (CUfunction)1, CUDA_SUCCESS; }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction f) { return *value = 1024, CUDA_SUCCESS; }

// useGPU is a correct library's function.
int useGPU(void) {
  CUcontext own;
  CUresult status = cuDevicePrimaryCtxRetain(&own, 0);
  usleep(30000);
  return status;
}
