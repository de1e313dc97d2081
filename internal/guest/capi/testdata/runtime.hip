#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "check.h"

template <class T> __global__ void add(T* values, T term) { values[blockIdx.x * blockDim.x + threadIdx.x] += term; }
__global__ void times(int* value, int factor) { *value *= factor; }
__global__ void copy(int* to, const int* from, int index) { *to = from[index]; }
__global__ void empty() {}

static int* zeros(size_t count) {
  int* values = nullptr;
  OK(hipMalloc(&values, count * sizeof(int)));
  OK(hipMemset(values, 0, count * sizeof(int)));
  return values;
}

static int read(const int* value) {
  int got = -1;
  OK(hipMemcpy(&got, value, sizeof got, hipMemcpyDeviceToHost));
  return got;
}

CHECK(devices) {
  int count = 0, device = -1, value = 0;
  OK(hipGetDeviceCount(&count));
  OK(hipGetDevice(&device));
  EXPECT(count >= 1 && device == 0);
  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  EXPECT(properties.name[0] && properties.gcnArchName[0] && properties.totalGlobalMem > 1 << 20);
  EXPECT(properties.major >= 7 && properties.clockRate > 0 && properties.cooperativeLaunch);
  GIVES(1024, properties.maxThreadsPerBlock);
  OK(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 0));
  GIVES(properties.multiProcessorCount, value);
  ON_CPU(EXPECT(!strncmp(properties.gcnArchName, "gfx", 3)));
  char name[4];
  OK(hipDeviceGetName(name, sizeof name, 0));
  EXPECT(strlen(name) == 3 && !strncmp(name, properties.name, 3));
  size_t limit = 0;
  OK(hipDeviceSetLimit(hipLimitMallocHeapSize, 16 << 20));
  OK(hipDeviceGetLimit(&limit, hipLimitMallocHeapSize));
  GIVES(16 << 20, limit);

  GIVES(hipErrorInvalidDevice, hipSetDevice(count));
  GIVES(hipErrorInvalidDevice, hipGetDeviceProperties(&properties, -1));
  GIVES(hipErrorInvalidValue, hipGetDeviceCount(nullptr));
  GIVES(hipErrorInvalidValue, hipDeviceGetAttribute(&value, (hipDeviceAttribute_t)-1, 0));
}

CHECK(lastError) {
  OK(hipGetLastError());
  GIVES(hipErrorInvalidDevice, hipSetDevice(-1));
  OK(hipDeviceSynchronize());
  std::thread([] { OK(hipGetLastError()); }).join();
  GIVES(hipErrorInvalidDevice, hipPeekAtLastError());
  GIVES(hipErrorInvalidDevice, hipGetLastError());
  OK(hipGetLastError());
  EXPECT(strstr(hipGetErrorName(hipErrorInvalidValue), "ErrorInvalidValue"));
  EXPECT(!strcmp(hipGetErrorString(hipErrorOutOfMemory), "out of memory"));
}

CHECK(copies) {
  std::vector<int> sent(1000), got(1000);
  std::iota(sent.begin(), sent.end(), 0);
  int *a = zeros(1000), *b = zeros(1000);
  OK(hipMemcpy(a, sent.data(), 4000, hipMemcpyHostToDevice));
  OK(hipMemcpy(b + 10, a + 500, 400, hipMemcpyDefault));
  OK(hipMemsetD32(b + 1, 0x01020304, 3));
  OK(hipMemcpyDtoH(got.data(), b, 4000));
  EXPECT(got[0] == 0 && got[3] == 0x01020304 && got[4] == 0 && got[10] == 500 && got[109] == 599 && got[110] == 0);

  OK(hipMemcpy(nullptr, nullptr, 0, hipMemcpyHostToDevice));
  GIVES(hipErrorInvalidValue, hipMemcpy(nullptr, sent.data(), 4, hipMemcpyHostToDevice));
  GIVES(hipErrorInvalidValue, hipMemcpy(a + 1, sent.data(), 4000, hipMemcpyHostToDevice));
  GIVES(hipErrorInvalidValue, hipMemset(got.data(), 0, 4));
  GIVES(hipErrorInvalidMemcpyDirection, hipMemcpy(a, b, 4, (hipMemcpyKind)7));
  ON_CPU(GIVES(hipErrorInvalidValue, hipMemcpy(got.data(), a, 4, hipMemcpyHostToDevice)));
  ON_CPU(GIVES(hipErrorInvalidValue, hipMemcpy(got.data(), a, SIZE_MAX, hipMemcpyDeviceToHost)));
  GIVES(hipErrorInvalidValue, hipFree(a + 1));
  OK(hipFree(a));
  OK(hipStreamQuery(nullptr));
  GIVES(hipErrorInvalidValue, hipFree(a));
  OK(hipFree(nullptr));
  OK(hipMalloc(&a, 0));
  EXPECT(a == nullptr);
  GIVES(hipErrorOutOfMemory, hipMalloc(&a, size_t(1) << 60));
}

CHECK(pitchedCopies) {
  char sent[2][3][5], got[2][3][5] = {};
  std::iota(&sent[0][0][0], &sent[0][0][0] + 30, 1);
  char* plane;
  size_t pitch;
  OK(hipMallocPitch((void**)&plane, &pitch, 5, 3));
  OK(hipMemcpy2D(plane, pitch, sent, 5, 5, 3, hipMemcpyHostToDevice));
  OK(hipMemset2D(plane + pitch + 1, pitch, 99, 2, 2));
  OK(hipMemcpy2D(got, 5, plane, pitch, 5, 3, hipMemcpyDeviceToHost));
  EXPECT(got[0][0][1] == 2 && got[0][1][0] == 6 && got[0][1][1] == 99 && got[0][2][2] == 99 && got[0][2][3] == 14);
  GIVES(hipErrorInvalidPitchValue, hipMemcpy2D(got, 4, plane, pitch, 5, 3, hipMemcpyDeviceToHost));

  hipMemcpy3DParms copy = {};
  OK(hipMalloc3D(&copy.dstPtr, make_hipExtent(5, 3, 2)));
  copy.srcPtr = make_hipPitchedPtr(sent, 5, 5, 3);
  copy.extent = make_hipExtent(5, 3, 2);
  copy.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&copy));
  copy.srcPtr = copy.dstPtr;
  copy.srcPos = make_hipPos(3, 1, 1);
  copy.dstPtr = make_hipPitchedPtr(got, 2, 2, 2);
  copy.extent = make_hipExtent(2, 2, 1);
  copy.kind = hipMemcpyDeviceToHost;
  OK(hipMemcpy3D(&copy));
  EXPECT(got[0][0][0] == sent[1][1][3] && got[0][0][3] == sent[1][2][4]);
}

CHECK(copiesDescribedAsForTheDriver) {
  int sent[2][3] = {{1, 2, 3}, {4, 5, 6}}, *values = zeros(8);
  hip_Memcpy2D copy = {};
  copy.srcMemoryType = hipMemoryTypeHost, copy.srcHost = sent, copy.srcPitch = 12, copy.srcXInBytes = 4;
  copy.dstMemoryType = hipMemoryTypeDevice, copy.dstDevice = values, copy.dstPitch = 16;
  copy.WidthInBytes = 8, copy.Height = 2;
  OK(hipMemcpyParam2D(&copy));
  EXPECT(read(values) == 2 && read(values + 2) == 0 && read(values + 5) == 6);
  copy.dstPitch = 4;
  GIVES(hipErrorInvalidValue, hipMemcpyParam2D(&copy));

  void* start = nullptr;
  size_t bytes = 0;
  hipMemoryType type = hipMemoryTypeUnregistered;
  OK(hipPointerGetAttribute(&start, HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, values + 3));
  OK(hipPointerGetAttribute(&type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, values));
  OK(hipMemPtrGetInfo(values, &bytes));
  EXPECT(start == values && type == hipMemoryTypeDevice && bytes == 32);
}

CHECK(occupancyAgreesWithTheProperties) {
  hipDeviceProp_t device;
  hipFuncAttributes kernel;
  OK(hipGetDeviceProperties(&device, 0));
  OK(hipFuncGetAttributes(&kernel, times));
  for (int threads : {1, 32, 256, 680, 1024})
    for (size_t shared : {0, 48 << 10}) {
      int blocks = 0, lanes = (threads + device.warpSize - 1) / device.warpSize * device.warpSize;
      OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, times, threads, shared));
      EXPECT(blocks >= 1 && blocks <= device.maxBlocksPerMultiProcessor && blocks * lanes <= device.maxThreadsPerMultiProcessor);
      EXPECT(blocks * shared <= device.sharedMemPerMultiprocessor && blocks * lanes * kernel.numRegs <= device.regsPerMultiprocessor);
    }
}

CHECK(hostAndManagedMemory) {
  int *managed, *pinned, *mapped;
  OK(hipMallocManaged(&managed, 64 * sizeof(int)));
  OK(hipHostMalloc(&pinned, 64 * sizeof(int), hipHostMallocMapped));
  OK(hipHostGetDevicePointer((void**)&mapped, pinned, 0));
  managed[63] = 1, pinned[63] = 2;
  OK(hipMemPrefetchAsync(managed, 64 * sizeof(int), 0));
  add<<<1, 64>>>(managed, 10);
  add<<<1, 64>>>(mapped, 20);
  OK(hipDeviceSynchronize());
  EXPECT(managed[63] == 11 && pinned[63] == 22);

  int* coherent;
  GIVES(hipErrorInvalidValue, hipHostMalloc(&coherent, 4, hipHostMallocCoherent | hipHostMallocNonCoherent));
#ifndef HIPLOADER_NVIDIA  // CUDA has no such flag to keep
  unsigned flags;
  OK(hipHostMalloc(&coherent, 4, hipHostMallocMapped | hipHostMallocCoherent));
  OK(hipHostGetFlags(&flags, coherent));
  EXPECT(flags == (hipHostMallocMapped | hipHostMallocCoherent));
  OK(hipHostFree(coherent));
#endif

  std::vector<int> ordinary(4096, 3);
  OK(hipHostRegister(ordinary.data(), 4096 * sizeof(int), hipHostRegisterMapped));
  GIVES(hipErrorHostMemoryAlreadyRegistered, hipHostRegister(ordinary.data(), 4096 * sizeof(int), 0));
  OK(hipHostGetDevicePointer((void**)&mapped, ordinary.data(), 0));
  add<<<1, 1>>>(mapped, 30);
  OK(hipDeviceSynchronize());
  GIVES(33, ordinary[0]);
  OK(hipHostUnregister(ordinary.data()));
  GIVES(hipErrorHostMemoryNotRegistered, hipHostUnregister(ordinary.data()));

  auto typeOf = [](void* address) {
    hipPointerAttribute_t attributes;
    OK(hipPointerGetAttributes(&attributes, address));
    return attributes.type;
  };
  GIVES(hipMemoryTypeManaged, typeOf(managed + 5));
  GIVES(hipMemoryTypeHost, typeOf(pinned + 5));
  GIVES(hipMemoryTypeDevice, typeOf(zeros(8) + 5));
  GIVES(hipMemoryTypeUnregistered, typeOf(ordinary.data()));
  GIVES(hipErrorInvalidValue, hipFree(pinned));
  OK(hipHostFree(pinned));
  OK(hipFree(managed));
}

CHECK(overlappingRegistrations) {
  const size_t page = 4096;
  char* pages = (char*)aligned_alloc(page, 8 * page);
  auto pin = [&](size_t first, size_t count) { return hipHostRegister(pages + first * page, count * page, 0); };
  OK(pin(2, 3));
  for (auto [first, count] : {std::pair{1, 5}, {1, 2}, {4, 2}, {3, 1}, {2, 3}, {2, 6}, {0, 5}})
    GIVES(hipErrorHostMemoryAlreadyRegistered, pin(first, count));
  OK(pin(1, 1));
  OK(pin(5, 1));
  for (int first : {1, 2, 5}) OK(hipHostUnregister(pages + first * page));
  ON_CPU(GIVES(hipErrorInvalidValue, pin(0, 1ULL << 34)));
  OK(pin(0, 8));
  OK(hipHostUnregister(pages));
  free(pages);
}

__constant__ int weights[4];
static __device__ int total;
__managed__ int shared = 5;
__global__ void weigh() { total = weights[1] + weights[3] + shared++; }

CHECK(symbols) {
  int sent[] = {1, 20, 3, 400}, got = 0;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(weights), sent, 8));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(weights), sent + 3, 4, 12));
  weigh<<<1, 1>>>();
  OK(hipMemcpyFromSymbol(&got, HIP_SYMBOL(total), sizeof got));
  GIVES(425, got);
  OK(hipDeviceSynchronize());
  GIVES(6, shared);
  void* address;
  size_t bytes;
  OK(hipGetSymbolAddress(&address, HIP_SYMBOL(weights)));
  OK(hipGetSymbolSize(&bytes, HIP_SYMBOL(weights)));
  EXPECT(bytes == 16 && read((int*)address + 1) == 20);
  GIVES(hipErrorInvalidValue, hipMemcpyToSymbol(HIP_SYMBOL(weights), sent, 16, 4));
  GIVES(hipErrorInvalidSymbol, hipMemcpyToSymbol(HIP_SYMBOL(got), sent, 4));
}

CHECK(streamsAndEvents) {
  hipStream_t first, second;
  hipEvent_t start, end, untimed;
  OK(hipStreamCreate(&first));
  OK(hipStreamCreateWithFlags(&second, hipStreamNonBlocking));
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&end));
  OK(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
  float milliseconds = -1;
  GIVES(hipErrorInvalidHandle, hipEventElapsedTime(&milliseconds, start, end));

  int *value, *seen;
  OK(hipHostMalloc(&seen, 2 * sizeof(int)));
  OK(hipMallocAsync((void**)&value, sizeof(int), first));
  OK(hipEventRecord(start, first));
  OK(hipMemsetAsync(value, 0, sizeof(int), first));
  add<<<1, 1, 0, first>>>(value, 3);
  OK(hipEventRecord(untimed, first));
  OK(hipStreamWaitEvent(second, untimed, 0));
  hipExtLaunchKernelGGL(times, 1, 1, 0, second, nullptr, end, 0, value, 7);
  OK(hipMemcpyAsync(seen, value, sizeof(int), hipMemcpyDeviceToHost, second));
  OK(hipLaunchHostFunc(second, [](void* seen) { ((int*)seen)[1] = *(int*)seen; }, seen));
  OK(hipStreamAddCallback(second, [](hipStream_t, hipError_t status, void* seen) { ((int*)seen)[1] += 100 + status; }, seen, 0));
  OK(hipFreeAsync(value, second));
  OK(hipEventRecord(end, second));
  OK(hipEventSynchronize(end));
  GIVES(121, seen[1]);
  OK(hipStreamSynchronize(second));
  OK(hipEventQuery(end));
  OK(hipStreamQuery(second));
  OK(hipEventElapsedTime(&milliseconds, start, end));
  EXPECT(milliseconds > 0);
  GIVES(hipErrorInvalidHandle, hipEventElapsedTime(&milliseconds, start, untimed));
  OK(hipStreamDestroy(first));
  OK(hipEventDestroy(start));
  ON_CPU(GIVES(hipErrorContextIsDestroyed, hipStreamSynchronize(first)); GIVES(hipErrorInvalidHandle, hipEventRecord(start));)
}

// Ends when the host sets the flag, and otherwise gives up and says so.
__global__ void waitForHost(volatile int* flags) {
  for (long long start = clock64(); !flags[0] && !flags[1];) flags[1] = clock64() - start > 20'000'000'000;
}

CHECK(waitsCoverOnlyTheirOwnWork) {
  int *flags, *value = zeros(2);
  hipStream_t first, second;
  hipEvent_t event;
  OK(hipHostMalloc(&flags, 2 * sizeof(int)));
  OK(hipStreamCreate(&first));
  OK(hipStreamCreate(&second));
  OK(hipEventCreate(&event));
  // A GPU may wait for running kernels before it loads another.
  flags[0] = 1;
  waitForHost<<<1, 1>>>(flags);
  add<<<1, 1>>>(value, 0);
  auto whileBlocked = [&](auto queueAndWait) {
    OK(hipDeviceSynchronize());
    flags[0] = flags[1] = 0;
    queueAndWait();
    __atomic_store_n(flags, 1, __ATOMIC_RELEASE);
    OK(hipDeviceSynchronize());
    GIVES(0, flags[1]);
  };
  whileBlocked([&] {
    add<<<1, 1, 0, first>>>(value, 1);
    OK(hipEventRecord(event, first));
    waitForHost<<<1, 1, 0, first>>>(flags);
    OK(hipEventSynchronize(event));
    OK(hipEventQuery(event));
    GIVES(hipErrorNotReady, hipStreamQuery(first));
  });
  whileBlocked([&] {
    waitForHost<<<1, 1, 0, first>>>(flags);
    add<<<1, 1, 0, second>>>(value, 10);
    OK(hipStreamSynchronize(second));
    OK(hipStreamQuery(second));
  });
  ON_CPU(whileBlocked([&] {
    waitForHost<<<1, 1>>>(flags);
    OK(hipMemset(value + 1, 0, sizeof(int)));
  }));
  ON_CPU(whileBlocked([&] {
    add<<<1, 1, 0, second>>>(value, 0);
    waitForHost<<<1, 1>>>(flags);
    OK(hipStreamSynchronize(second));
  }));
  whileBlocked([&] {
    OK(hipLaunchHostFunc(first, [](void* argument) {
      volatile int* flags = (int*)argument;
      for (time_t start = time(nullptr); !flags[0] && !flags[1];) flags[1] = time(nullptr) - start > 20;
    }, flags));
    OK(hipEventRecord(event, first));
    OK(hipStreamWaitEvent(second, event, 0));
    add<<<1, 1, 0, second>>>(value, 100);
    GIVES(hipErrorNotReady, hipStreamQuery(second));
    float milliseconds;
    GIVES(hipErrorNotReady, hipEventElapsedTime(&milliseconds, event, event));
  });
  GIVES(111, read(value));
}

__global__ void setLate(int* value) {
  for (long long start = clock64(); clock64() - start < 20'000'000;) {
  }
  *value = 7;
}

CHECK(copiesOnAStreamFollowTheDefaultStream) {
  int *value = zeros(1), got = 0;
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  setLate<<<1, 1>>>(value);
  OK(hipMemcpyAsync(&got, value, sizeof got, hipMemcpyDeviceToHost, stream));
  OK(hipStreamSynchronize(stream));
  GIVES(7, got);
}

// Each thread has a stream of its own, and the default stream waits for them all.
CHECK(threads) {
  int* counts = zeros(8);
  std::vector<std::thread> workers;
  for (int i = 0; i < 8; i++) workers.emplace_back([=] {
    hipStream_t stream;
    OK(hipStreamCreate(&stream));
    for (int round = 0; round < 100; round++) add<<<1, 1, 0, stream>>>(counts + i, i);
  });
  for (auto& worker : workers) worker.join();
  for (int i = 0; i < 8; i++) GIVES(100 * i, read(counts + i));
}

__global__ void sumAcrossGrid(int* counts) {
  if (threadIdx.x == 0) atomicAdd(counts, 1);
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) atomicAdd(counts + 1, counts[0]);
}

CHECK(launches) {
  int *counts = zeros(2), term = 4, each = 0, processors = 0;
  void* args[] = {&counts, &term};
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&each, sumAcrossGrid, 64, 0));
  OK(hipDeviceGetAttribute(&processors, hipDeviceAttributeMultiprocessorCount, 0));
  int blocks = each * processors;
  OK(hipLaunchCooperativeKernel(sumAcrossGrid, blocks, 64, args, 0, 0));
  GIVES(blocks * blocks, read(counts + 1));
  OK(hipLaunchKernel((const void*)add<int>, 1, 1, args, 0, 0));
  hipLaunchKernelGGL(HIP_KERNEL_NAME(add<int>), 1, 1, 0, 0, counts, 'a');
#define ONE_THREAD dim3(1), dim3(1), 0, 0
  hipLaunchKernelGGL(empty, ONE_THREAD);
  GIVES(blocks + 4 + 'a', read(counts));
  int grid = 0, block = 0;
  OK(hipOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &block, times, [](int threads) { return 8 * threads; }));
  EXPECT(grid > 0 && block > 0);
  OK(hipOccupancyMaxPotentialBlockSize(&grid, &block, times, 0, 256));
  EXPECT(grid > 0 && block > 0 && block <= 256);
  hipFuncAttributes attributes;
  OK(hipFuncGetAttributes(&attributes, (const void*)times));
  GIVES(1024, attributes.maxThreadsPerBlock);

  GIVES(hipErrorCooperativeLaunchTooLarge, hipLaunchCooperativeKernel(sumAcrossGrid, blocks + 1, 64, args, 0, 0));
  ON_CPU(const void* kernel = (const void*)times;
         GIVES(hipErrorInvalidDeviceFunction, hipLaunchKernel((const void*)nullptr, 1, 1, args, 0, 0));
         GIVES(hipErrorInvalidDeviceFunction, hipLaunchKernel((const void*)zeros, 1, 1, args, 0, 0));
         GIVES(hipErrorInvalidConfiguration, hipLaunchKernel(kernel, dim3(1, 0), 1, args, 0, 0));
         GIVES(hipErrorInvalidConfiguration, hipLaunchKernel(kernel, 1, dim3(64, 32), args, 0, 0));
         GIVES(hipErrorInvalidValue, hipLaunchKernel(kernel, 1, 1, args, 1 << 30, 0));
         GIVES(hipErrorInvalidValue, hipLaunchKernel(kernel, 1, 1, nullptr, 0, 0));
         GIVES(hipErrorInvalidConfiguration, hipLaunchCooperativeKernel(kernel, 1, 2048, args, 0, 0));
         GIVES(hipErrorCooperativeLaunchTooLarge, hipLaunchCooperativeKernel(kernel, dim3(1, 1 << 20), 1, args, 0, 0));
         GIVES(hipErrorCooperativeLaunchTooLarge, hipLaunchCooperativeKernel(kernel, 1, 1, args, 1 << 30, 0));)
}

CHECK(capturedGraph) {
  int* value = zeros(1);
  hipStream_t origin, side;
  hipEvent_t fork, join;
  hipGraph_t graph;
  hipGraphExec_t instance;
  OK(hipStreamCreate(&origin));
  OK(hipStreamCreate(&side));
  OK(hipEventCreate(&fork));
  OK(hipEventCreate(&join));
  auto capture = [&](int term, bool joined) {
    OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
    add<<<1, 1, 0, origin>>>(value, term);
    OK(hipEventRecord(fork, origin));
    OK(hipStreamWaitEvent(side, fork, 0));
    times<<<1, 1, 0, side>>>(value, 10);
    OK(hipEventRecord(join, side));
    if (joined) OK(hipStreamWaitEvent(origin, join, 0));
    return hipStreamEndCapture(origin, &graph);
  };
  OK(capture(1, true));
  GIVES(0, read(value));
  OK(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  OK(hipGraphDestroy(graph));
  OK(hipGraphLaunch(instance, origin));
  OK(hipGraphLaunch(instance, origin));
  GIVES(110, read(value));

  OK(capture(2, true));
  hipGraphNode_t culprit;
  hipGraphExecUpdateResult result;
  OK(hipGraphExecUpdate(instance, graph, &culprit, &result));
  OK(hipGraphLaunch(instance, origin));
  GIVES(1120, read(value));

  GIVES(hipErrorStreamCaptureUnjoined, capture(1, false));
  OK(hipStreamCreate(&origin));
  OK(hipStreamBeginCapture(origin, hipStreamCaptureModeGlobal));
  GIVES(hipErrorStreamCaptureUnsupported, hipStreamSynchronize(origin));
  GIVES(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(origin, &graph));
}

CHECK(builtGraph) {
  int *value = zeros(1), got = 0, factor = 3;
  hipGraph_t graph;
  hipGraphNode_t fill, kernel, copy;
  hipGraphExec_t instance;
  OK(hipGraphCreate(&graph, 0));
  // Added last to first, so that only the dependencies give the order.
  OK(hipGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, &got, value, sizeof got, hipMemcpyDeviceToHost));
  void* args[] = {&value, &factor};
  hipKernelNodeParams launch = {};
  launch.func = (void*)times, launch.gridDim = launch.blockDim = dim3(1), launch.kernelParams = args;
  OK(hipGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  hipMemsetParams set = {};
  set.dst = value, set.value = 1000, set.elementSize = 4, set.width = set.height = 1;
  OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
  hipGraphNode_t from[] = {fill, kernel}, to[] = {kernel, copy};
  OK(hipGraphAddDependencies(graph, from, to, 2));
  hipGraphNode_t roots[2];
  size_t count = 2;
  OK(hipGraphGetRootNodes(graph, roots, &count));
  EXPECT(count == 1 && roots[0] == fill);
  OK(hipGraphInstantiateWithFlags(&instance, graph, 0));
  factor = 5;
  OK(hipGraphLaunch(instance, 0));
  OK(hipStreamSynchronize(0));
  GIVES(3000, got);
  OK(hipGraphExecKernelNodeSetParams(instance, kernel, &launch));
  OK(hipGraphLaunch(instance, 0));
  OK(hipStreamSynchronize(0));
  GIVES(5000, got);
}

CHECK(reset) {
  int* before = zeros(1);
  OK(hipDeviceReset());
  ON_CPU(GIVES(hipErrorInvalidValue, hipFree(before)));
  int* after = zeros(1);
  add<<<1, 1>>>(after, 2);
  GIVES(2, read(after));
}

CHECK(refusedAndAsked) {
  empty<<<1, 2048>>>();
  EXPECT(hipPeekAtLastError() != hipSuccess);
}

// These return 0, and each is a fault.
extern "C" {
int refusedLaunch() { return empty<<<1, 2048>>>(), hipDeviceSynchronize(); }
int refusedOnAnotherThread() { return std::thread([] { empty<<<0, 1>>>(); }).join(), hipGetLastError(); }
int unawaitedFault() { return times<<<1, 1>>>(nullptr, 2), 0; }
int faultBeforeReset() { return times<<<1, 1>>>(nullptr, 2), (void)hipDeviceReset(), 0; }
int overrun() { return add<<<1, 11>>>(zeros(10), 1), 0; }
int farOverrun() { return copy<<<1, 1>>>(zeros(1), zeros(10), 100), 0; }
int managedOverrun() {
  int* values;
  return hipMallocManaged(&values, 40) ? 1 : (add<<<1, 11>>>(values, 1), 0);
}
int wildHostPointer() { return (void)hipMemcpy(zeros(1), (void*)0x10000, 4, hipMemcpyHostToDevice), 0; }
}
