// The source of libLazyLoad.so: a library that brings kernels of its own.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE_SUCCESS(call) \
  if (!succeeded(call, #call)) return false

namespace {

typedef unsigned long long Total;

bool succeeded(hipError_t status, const char* call) {
  if (status != hipSuccess) fprintf(stderr, "%s: %s\n", call, hipGetErrorString(status));
  return status == hipSuccess;
}

// An array on the device and its copy on the host.
template <class T>
struct Mirrored {
  explicit Mirrored(size_t count) : bytes(count * sizeof(T)), host(static_cast<T*>(malloc(bytes))) {}
  Mirrored(const Mirrored&) = delete;
  ~Mirrored() {
    (void)hipFree(device);
    free(host);
  }

  hipError_t allocate() { return host ? hipMalloc(&device, bytes) : hipErrorOutOfMemory; }
  hipError_t download() { return hipMemcpy(host, device, bytes, hipMemcpyDeviceToHost); }

  size_t bytes;
  T* host;
  T* device = nullptr;
};

}  // namespace

__global__ void addVectors(unsigned* sum, const unsigned* a, const unsigned* b, size_t n) {
  size_t stride = size_t(blockDim.x) * gridDim.x;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += stride) sum[i] = a[i] + b[i];
}

// Each block totals its share. After the grid's barrier one thread totals the blocks.
__global__ void reduce(const unsigned* values, size_t n, Total* blockTotals, Total* total) {
  extern __shared__ Total threadTotals[];
  size_t stride = size_t(blockDim.x) * gridDim.x;
  Total mine = 0;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += stride) mine += values[i];
  threadTotals[threadIdx.x] = mine;
  __syncthreads();

  if (threadIdx.x == 0) {
    Total ours = 0;
    for (unsigned t = 0; t < blockDim.x; t++) ours += threadTotals[t];
    blockTotals[blockIdx.x] = ours;
  }
  cooperative_groups::this_grid().sync();

  if (blockIdx.x == 0 && threadIdx.x == 0) {
    Total all = 0;
    for (unsigned b = 0; b < gridDim.x; b++) all += blockTotals[b];
    *total = all;
  }
}

static const size_t count = 1000000;

// Leaves 2 * i in each element of doubled.
static bool checkAdd(Mirrored<unsigned>& doubled) {
  for (size_t i = 0; i < count; i++) doubled.host[i] = i;
  Mirrored<unsigned> indices(count);
  REQUIRE_SUCCESS(indices.allocate());
  REQUIRE_SUCCESS(hipMemcpy(indices.device, doubled.host, doubled.bytes, hipMemcpyHostToDevice));

  hipLaunchKernelGGL(addVectors, dim3(512), dim3(256), 0, 0, doubled.device, indices.device, indices.device, count);
  REQUIRE_SUCCESS(hipGetLastError());
  REQUIRE_SUCCESS(doubled.download());
  for (size_t i = 0; i < count; i++) {
    if (doubled.host[i] != 2 * i) {
      fprintf(stderr, "addVectors: element %zu is %u, want %zu\n", i, doubled.host[i], 2 * i);
      return false;
    }
  }
  return true;
}

static bool checkReduce(const unsigned* doubled) {
  const int threads = 128;
  const size_t sharedBytes = threads * sizeof(Total);
  int device, multiprocessors, blocksEach;
  REQUIRE_SUCCESS(hipGetDevice(&device));
  REQUIRE_SUCCESS(hipDeviceGetAttribute(&multiprocessors, hipDeviceAttributeMultiprocessorCount, device));
  REQUIRE_SUCCESS(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocksEach, reduce, threads, sharedBytes));
  int blocks = multiprocessors * (blocksEach < 4 ? blocksEach : 4);

  Mirrored<Total> blockTotals(blocks), total(1);
  REQUIRE_SUCCESS(blockTotals.allocate());
  REQUIRE_SUCCESS(total.allocate());
  size_t n = count;
  void* arguments[] = {&doubled, &n, &blockTotals.device, &total.device};
  REQUIRE_SUCCESS(hipLaunchCooperativeKernel(reinterpret_cast<const void*>(reduce), dim3(blocks), dim3(threads),
                                             arguments, sharedBytes, 0));
  REQUIRE_SUCCESS(total.download());

  Total want = Total(count) * (count - 1);
  if (*total.host != want) fprintf(stderr, "reduce: the total is %llu, want %llu\n", *total.host, want);
  return *total.host == want;
}

extern "C" int lazyLoad() {
  Mirrored<unsigned> doubled(count);
  return succeeded(doubled.allocate(), "hipMalloc") && checkAdd(doubled) && checkReduce(doubled.device);
}
