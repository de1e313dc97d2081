// A mock of NVIDIA's driver, for testing the hooks without a GPU. Device memory is host memory, and
// a launch of any kernel stores a byte at an offset (its second argument) from a pointer (its first).
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SUCCEEDS(name) \
  int name(void) { return 0; }
#define GIVES(name, type, value) \
  int name(type* out) { return *out = value, 0; }

static char* lastName;
static __thread uintptr_t current;

SUCCEEDS(cuInit) SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuGetErrorName) SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuMemHostRegister_v2) SUCCEEDS(cuMemHostUnregister) SUCCEEDS(cuMemRelease) SUCCEEDS(cuMemSetAccess)
SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamQuery) SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuStreamWriteValue32_v2)
SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventSynchronize) SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventElapsedTime)
SUCCEEDS(cuModuleUnload) SUCCEEDS(cuFuncSetAttribute) SUCCEEDS(cuOccupancyMaxActiveBlocksPerMultiprocessor) SUCCEEDS(cuLaunchCooperativeKernel)
SUCCEEDS(cuGraphCreate) SUCCEEDS(cuGraphDestroy) SUCCEEDS(cuGraphAddKernelNode_v2) SUCCEEDS(cuGraphInstantiateWithFlags)
SUCCEEDS(cuGraphExecKernelNodeSetParams_v2) SUCCEEDS(cuGraphLaunch) SUCCEEDS(cuGraphExecDestroy) SUCCEEDS(cuLibraryGetModule)

GIVES(cuDeviceGetCount, int, 1) GIVES(cuDeviceGet, int, 0) GIVES(cuDriverGetVersion, int, 13000) GIVES(cuDeviceTotalMem_v2, size_t, 1ul << 30)
GIVES(cuDevicePrimaryCtxRetain, uintptr_t, 16) GIVES(cuCtxGetCurrent, uintptr_t, current) GIVES(cuMemGetAllocationGranularity, size_t, 1 << 16)
GIVES(cuStreamCreate, uintptr_t, 32) GIVES(cuEventCreate, uintptr_t, 48) GIVES(cuMemCreate, uintptr_t, 64)
GIVES(cuModuleLoadData, uintptr_t, 80) GIVES(cuModuleLoadDataEx, uintptr_t, 80) GIVES(cuFuncGetModule, uintptr_t, 80) GIVES(cuFuncGetName, char*, lastName)

int cuKernelGetFunction(void) { return 400; }
int cuModuleGetGlobal_v2(void) { return 500; }
int cuMemGetAddressRange_v2(void) { return 500; }
int cuCtxSetCurrent(uintptr_t context) { return current = context, 0; }
int cuDevicePrimaryCtxGetState(int device, int* flags, int* active) { return *active = 1, 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "mock"), 0; }
int cuDeviceGetAttribute(int* value, int which) { return *value = which == 75 ? 9 : which == 76 || which == 20 ? 0 : which == 10 ? 32 : 1024, 0; }
int cuFuncGetAttribute(int* value, int which) { return *value = which ? 0 : 1024, 0; }
int cuModuleGetFunction(uintptr_t* function, uintptr_t module, const char* name) { return lastName = strdup(name), *function = 96, 0; }
int cuFuncGetParamInfo(uintptr_t function, size_t i, size_t* offset, size_t* size) { return *offset = 8 * i, *size = 8, i >= 2; }

// Like the real one, it gives its own functions whatever dlsym would now find.
int cuMemAlloc_v2(void** p, size_t bytes) { return *p = calloc(1, bytes + 4096), 0; }
int cuGetProcAddress_v2(const char* name, void** function) { return *function = cuMemAlloc_v2, 0; }

int cuMemFree_v2(void* p) { return free(p), 0; }
int cuMemHostGetDevicePointer_v2(void** out, void* p) { return *out = p, 0; }
int cuMemAddressReserve(void** p, size_t bytes) { return *p = mmap(0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0; }
int cuMemAddressFree(void* p, size_t bytes) { return munmap(p, bytes); }
int cuMemMap(void* p, size_t bytes) { return mprotect(p, bytes, PROT_READ | PROT_WRITE); }
int cuMemUnmap(void* p, size_t bytes) { return mprotect(p, bytes, PROT_NONE); }
int cuMemcpyAsync(void* to, void* from, size_t bytes) { return memmove(to, from, bytes), 0; }
int cuMemcpyHtoDAsync_v2(void* to, void* from, size_t bytes) { return memmove(to, from, bytes), 0; }
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t bytes) { return memmove(to, from, bytes), 0; }
int cuMemsetD8Async(void* to, int value, size_t bytes) { return memset(to, value, bytes), 0; }
int cuIpcGetMemHandle(void* handle, void* p) { return 0; }
int cuPointerGetAttribute(void* value, int which, void* p) { return 0; }

int cuLaunchKernel(uintptr_t function, int gx, int gy, int gz, int bx, int by, int bz, int shared, void* stream, void** args) {
  if (bx > 1024) return 1;
  (*(char**)args[0])[*(long*)args[1]] = 7;
  return 0;
}
