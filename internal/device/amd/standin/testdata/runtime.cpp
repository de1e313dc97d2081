// A libamdhip64 for tests. Each function has the prototype that HIP's own header gives it, so it sees
// a call as the real one would. Structs are handled here, and the work goes to package standin.
#include <hip/hip_runtime_api.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

int (*serve)(const char* function, const uint64_t* arguments);

template <class... Arguments>
hipError_t forward(const char* function, Arguments... arguments) {
  uint64_t words[] = {(uint64_t)arguments...};
  return hipError_t(serve(function, words));
}
#define FORWARD(...) return forward(__func__, __VA_ARGS__)
#define REQUIRE(condition) \
  if (!(condition)) return hipErrorInvalidValue

const size_t page = 4096;

int version() {
  const char* chosen = getenv("LOADER_TEST_HIP_VERSION");
  return chosen ? atoi(chosen) : HIP_VERSION;
}

bool isDevice(const hipMemLocation& location) { return location.type == hipMemLocationTypeDevice && location.id == 0; }
bool isPinned(const hipMemAllocationProp* p) { return p->type == hipMemAllocationTypePinned && isDevice(p->location); }
bool isPages(const void* start, size_t size) { return size > 0 && (uintptr_t(start) | size) % page == 0; }

void* reserve(void* at, size_t size) {
  return mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
}

}  // namespace

extern "C" void standinAttach(decltype(serve) function);
extern "C" void standinPageFault(uintptr_t address);

void standinAttach(decltype(serve) function) { serve = function; }

// Ends the process as ROCr does when a kernel touches an unmapped page.
void standinPageFault(uintptr_t address) {
  fprintf(stderr, "Memory access fault by GPU node-1 (Agent handle: 0x1000) on address %p. Reason: Unknown.\n", (void*)(address / page * page));
  abort();
}

hipError_t hipInit(unsigned flags) { FORWARD(flags); }
hipError_t hipRuntimeGetVersion(int* result) { return *result = version(), hipSuccess; }
hipError_t hipGetDeviceCount(int* count) { return *count = 1, hipSuccess; }
hipError_t hipSetDevice(int device) { return device == 0 ? hipSuccess : hipErrorInvalidDevice; }
const char* hipGetErrorName(hipError_t) { return "hipErrorStandIn"; }
const char* hipGetErrorString(hipError_t) { return "an error of the stand-in"; }

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  REQUIRE(attribute == hipDeviceAttributeVirtualMemoryManagementSupported && device == 0);
  return *value = 1, hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* p, int device) {
  REQUIRE(device == 0);
  *p = {};
  strcpy(p->name, "Stand-in");
  strcpy(p->gcnArchName, "gfx1100");
  p->warpSize = 32;
  p->totalGlobalMem = size_t(8) << 30;
  p->sharedMemPerBlock = 64 << 10;
  p->maxThreadsPerBlock = p->maxThreadsDim[0] = p->maxThreadsDim[1] = 1024;
  p->maxThreadsDim[2] = 64;
  p->maxGridSize[0] = INT32_MAX;
  p->maxGridSize[1] = p->maxGridSize[2] = UINT16_MAX;
  p->cooperativeLaunch = 1;
  return forward("multiprocessors", &p->multiProcessorCount);
}

hipError_t hipMalloc(void** result, size_t size) { FORWARD(result, size); }
hipError_t hipFree(void* memory) { FORWARD(memory); }
hipError_t hipHostRegister(void* memory, size_t size, unsigned flags) {
  REQUIRE(memory && size > 0 && flags == hipHostRegisterMapped);
  return hipSuccess;
}
hipError_t hipHostUnregister(void*) { return hipSuccess; }
hipError_t hipHostGetDevicePointer(void** result, void* memory, unsigned flags) {
  REQUIRE(flags == 0);
  return *result = memory, hipSuccess;
}
// HIP 7 made the source of this one const.
#if HIP_VERSION_MAJOR >= 7
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, const void* from, size_t size, hipStream_t s) { FORWARD(s, to, from, size); }
#else
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void* from, size_t size, hipStream_t s) { FORWARD(s, to, from, size); }
#endif
hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t size, hipStream_t s) { FORWARD(s, to, from, size); }
hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind kind, hipStream_t s) {
  REQUIRE(kind == hipMemcpyDefault);
  FORWARD(s, to, from, size);
}
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t size, hipStream_t s) { FORWARD(s, to, value, size); }

hipError_t hipMemGetAllocationGranularity(size_t* result, const hipMemAllocationProp* p, hipMemAllocationGranularity_flags) {
  REQUIRE(isPinned(p));
  return *result = page, hipSuccess;
}
hipError_t hipMemAddressReserve(void** result, size_t size, size_t alignment, void* at, unsigned long long flags) {
  REQUIRE(isPages(at, size) && alignment == 0 && flags == 0);
  *result = reserve(nullptr, size);
  return *result == MAP_FAILED ? hipErrorOutOfMemory : hipSuccess;
}
// The range stays reserved, since a GPU could not reach host memory that took its place.
hipError_t hipMemAddressFree(void* start, size_t size) { return reserve(start, size) == start ? hipSuccess : hipErrorInvalidValue; }
hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* result, size_t size, const hipMemAllocationProp* p, unsigned long long flags) {
  REQUIRE(isPages(nullptr, size) && isPinned(p) && flags == 0);
  return *result = hipMemGenericAllocationHandle_t(size), hipSuccess;
}
hipError_t hipMemRelease(hipMemGenericAllocationHandle_t) { return hipSuccess; }
hipError_t hipMemMap(void* start, size_t size, size_t offset, hipMemGenericAllocationHandle_t memory, unsigned long long flags) {
  REQUIRE(isPages(start, size) && size == size_t(memory) && offset == 0 && flags == 0);
  return hipSuccess;
}
hipError_t hipMemSetAccess(void* start, size_t size, const hipMemAccessDesc* access, size_t count) {
  REQUIRE(count == 1 && isDevice(access->location) && access->flags == hipMemAccessFlagsProtReadWrite);
  if (version() < 60200000) return hipSuccess;  // which has mapped nothing
  return mprotect(start, size, PROT_READ | PROT_WRITE) ? hipErrorOutOfMemory : hipSuccess;
}
hipError_t hipMemUnmap(void* start, size_t size) { return reserve(start, size) == start ? hipSuccess : hipErrorInvalidValue; }

hipError_t hipStreamCreateWithFlags(hipStream_t* result, unsigned flags) {
  REQUIRE(flags == hipStreamNonBlocking);
  FORWARD(result);
}
hipError_t hipStreamDestroy(hipStream_t s) { FORWARD(s); }
hipError_t hipStreamSynchronize(hipStream_t s) { FORWARD(s); }
hipError_t hipStreamQuery(hipStream_t s) { FORWARD(s); }
hipError_t hipStreamWaitEvent(hipStream_t s, hipEvent_t e, unsigned flags) {
  REQUIRE(flags == 0);
  FORWARD(s, e);
}
hipError_t hipStreamWriteValue32(hipStream_t s, void* to, uint32_t value, unsigned) { FORWARD(s, to, value); }

hipError_t hipEventCreateWithFlags(hipEvent_t* result, unsigned flags) {
  REQUIRE(flags == hipEventDefault);
  FORWARD(result);
}
hipError_t hipEventDestroy(hipEvent_t e) { FORWARD(e); }
hipError_t hipEventRecord(hipEvent_t e, hipStream_t s) { FORWARD(e, s); }
hipError_t hipEventSynchronize(hipEvent_t e) { FORWARD(e); }
hipError_t hipEventQuery(hipEvent_t e) { FORWARD(e); }
hipError_t hipEventElapsedTime(float* result, hipEvent_t start, hipEvent_t end) { FORWARD(result, start, end); }

hipError_t hipModuleLoadData(hipModule_t* result, const void* image) { FORWARD(result, image); }
hipError_t hipModuleUnload(hipModule_t m) { FORWARD(m); }
hipError_t hipModuleGetFunction(hipFunction_t* result, hipModule_t m, const char* name) { FORWARD(result, m, name); }
hipError_t hipModuleGetGlobal(hipDeviceptr_t* result, size_t* size, hipModule_t m, const char* name) { FORWARD(result, size, m, name); }
hipError_t hipFuncGetAttribute(int* result, hipFunction_attribute attribute, hipFunction_t f) {
  if (attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return forward("maxThreads", result, f);
  if (attribute == HIP_FUNC_ATTRIBUTE_NUM_REGS) return *result = 32, hipSuccess;
  if (attribute == HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) return *result = 0, hipSuccess;
  REQUIRE(attribute == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  return forward("staticShared", result, f);
}
hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* result, hipFunction_t f, int threads, size_t shared) {
  FORWARD(result, f, threads, shared);
}
hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                 unsigned shared, hipStream_t s, void** parameters, void** extra) {
  REQUIRE(extra == nullptr);
  FORWARD(f, gx, gy, gz, bx, by, bz, shared, s, parameters);
}
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                            unsigned shared, hipStream_t s, void** parameters) {
  FORWARD(f, gx, gy, gz, bx, by, bz, shared, s, parameters);
}
