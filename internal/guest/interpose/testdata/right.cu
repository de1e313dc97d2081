// Correct uses of CUDA, which checks must neither break nor blame. Each function returns 1, or prints its line.
#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <sys/wait.h>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <unistd.h>

#include <cstdio>
#include <thread>
#include <vector>

#define MUST(condition) \
  if (!(condition)) return printf("line %d: %s\n", __LINE__, cudaGetErrorName(cudaGetLastError())), 0
#define OK(call) MUST((call) == 0)

constexpr int n = 1000, bytes = n * sizeof(int);

__global__ void fill(int* out, int value) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) out[i] = value;
}
__global__ void add(int* out, int value) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) out[i] += value;
}
__global__ void addThrough(int** table, int value) { (*table)[threadIdx.x] += value; }

static bool holds(const int* data, int value) {
  std::vector<int> got(n);
  return !cudaDeviceSynchronize() && !cudaMemcpy(got.data(), data, bytes, cudaMemcpyDefault) && got == std::vector<int>(n, value);
}

// works uses memory directly, and through a pointer that only other memory holds.
static int works(int* data) {
  int** table;
  OK(cudaMalloc(&table, sizeof data));
  OK(cudaMemcpy(table, &data, sizeof data, cudaMemcpyHostToDevice));
  fill<<<4, 256>>>(data, 1);
  addThrough<<<1, n>>>(table, 2);
  MUST(holds(data, 3));
  OK(cudaFree(table));
  return 1;
}

extern "C" int memoryKinds() {
  int* p;
  size_t pitch;
  MUST(!cudaMalloc(&p, bytes) && works(p) && !cudaFree(p));
  MUST(!cudaMallocManaged(&p, bytes) && works(p) && p[7] == 3 && !cudaFree(p));
  MUST(!cudaMallocHost(&p, bytes) && works(p) && !cudaFreeHost(p));
  MUST(!cudaMallocPitch(&p, &pitch, bytes / 2, 2) && works(p) && !cudaFree(p));
  MUST(!cudaMallocAsync(&p, bytes, 0) && works(p) && !cudaFreeAsync(p, 0));
  MUST(!cudaMalloc(&p, bytes) && !cudaFreeAsync(p, 0));
  MUST(!cudaMalloc(&p, 0) && !cudaFree(p));
  std::vector<int> host(n);
  MUST(!cudaHostRegister(host.data(), bytes, cudaHostRegisterMapped) && !cudaHostGetDevicePointer(&p, host.data(), 0) && works(p));
  OK(cudaHostUnregister(host.data()));
  cudaPointerAttributes attributes;
  MUST(!cudaMalloc(&p, bytes) && !cudaPointerGetAttributes(&attributes, p) && attributes.type == cudaMemoryTypeDevice && !cudaFree(p));
  return 1;
}

__device__ int table[n];
__device__ int start = 5;
__constant__ int step[2];
__managed__ int launches;
__global__ void useVariables(int* alias) {
  static int runs;
  int t = threadIdx.x;
  table[t] = start + step[1];
  __syncthreads();
  alias[t] += table[t];
  if (t == 0) launches = ++runs;
}

extern "C" int variables() {
  int* alias;
  OK(cudaGetSymbolAddress((void**)&alias, table));
  for (int i = 1; i < 3; i++) {
    int steps[] = {0, i};
    OK(cudaMemcpyToSymbol(step, steps, sizeof steps));
    useVariables<<<1, n>>>(alias);
    MUST(holds(alias, 2 * (5 + i)) && launches == i);
  }
  return works(alias);
}

struct Shape {
  __device__ virtual int sides() = 0;
};
struct Square : Shape {
  __device__ int sides() override { return 4; }
};
__global__ void make(Shape** shape) { *shape = new Square; }
__global__ void countSides(Shape** shape, int* out) { out[threadIdx.x] = (*shape)->sides(); }
__global__ void fetch(cudaTextureObject_t texture, int* out) { out[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x); }
__global__ void mirror(int* data) {
  extern __shared__ int staged[];
  staged[16000 + threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = staged[16000 + n - 1 - threadIdx.x] + 1;
}
__global__ void twoPhases(int* data) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, other = data[n - 1 - i];
  cooperative_groups::this_grid().sync();
  data[i] = other + 1;
}

extern "C" int kernelKinds() {
  int *a, *b;
  Shape** shape;
  MUST(!cudaMalloc(&a, 4 * 1060) && !cudaMalloc(&b, bytes) && !cudaMalloc(&shape, sizeof *shape));
  make<<<1, 1>>>(shape);
  countSides<<<1, n>>>(shape, a);
  MUST(holds(a, 4));

  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {a, cudaCreateChannelDesc<int>(), bytes};
  cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  fetch<<<1, n>>>(texture, b);
  MUST(holds(b, 4));

  mirror<<<1, n, 68000>>>(b);
  MUST(cudaGetLastError() != cudaSuccess);  // it has not asked for so much shared memory
  OK(cudaFuncSetAttribute(mirror, cudaFuncAttributeMaxDynamicSharedMemorySize, 68000));
  mirror<<<1, n, 68000>>>(b);
  void* args[] = {&b};
  OK(cudaLaunchCooperativeKernel((void*)twoPhases, 4, n / 4, args));
  cudaLaunchConfig_t config{4, 256};
  OK(cudaLaunchKernelEx(&config, add, b, 1));
  MUST(holds(b, 7));
  return !cudaFree(a) && !cudaFree(b) && !cudaFree(shape);
}

__global__ void allocate(int** block) { *block = (int*)malloc(bytes); }
__global__ void copyFrom(int** block, int* out) { (*block)[threadIdx.x] = 6, out[threadIdx.x] = (*(volatile int**)block)[threadIdx.x]; }

extern "C" int deviceHeap() {
  int **block, *out;
  MUST(!cudaMalloc(&block, sizeof *block) && !cudaMalloc(&out, bytes));
  allocate<<<1, 1>>>(block);
  copyFrom<<<1, n>>>(block, out);
  return holds(out, 6) && !cudaFree(block) && !cudaFree(out);
}

extern "C" int libraries() {
  thrust::device_vector<float> values(100000);
  thrust::sequence(values.rbegin(), values.rend());
  thrust::sort(values.begin(), values.end());
  MUST(values[77] == 77);
  cublasHandle_t blas;
  float sum = 0;
  MUST(!cublasCreate(&blas) && !cublasSasum(blas, 100, values.data().get(), 1, &sum) && sum == 4950 && !cublasDestroy(blas));
  return 1;
}

extern "C" int streamsAndGraphs() {
  int* data;
  cudaStream_t first, second;
  cudaEvent_t filled;
  MUST(!cudaMalloc(&data, bytes) && !cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking) && !cudaStreamCreate(&second) && !cudaEventCreate(&filled));
  fill<<<4, 256, 0, first>>>(data, 1);
  MUST(!cudaEventRecord(filled, first) && !cudaStreamWaitEvent(second, filled) && !cudaStreamDestroy(first));
  add<<<4, 256, 0, second>>>(data, 1);

  cudaGraph_t graph;
  cudaGraphExec_t instance;
  OK(cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal));
  add<<<4, 256, 0, second>>>(data, 10);
  usleep(20000);
  MUST(!cudaStreamEndCapture(second, &graph) && !cudaGraphInstantiate(&instance, graph) && !cudaGraphLaunch(instance, second) && !cudaGraphLaunch(instance, second));
  MUST(holds(data, 22) && !cudaFree(data));

  int passed[4] = {};
  std::vector<std::thread> threads;
  for (int& result : passed)
    threads.emplace_back([&result] {
      int* own;
      if (cudaMalloc(&own, bytes)) return;
      fill<<<4, 256, 0, cudaStreamPerThread>>>(own, 0);
      for (int i = 0; i < 50; i++) add<<<4, 256, 0, cudaStreamPerThread>>>(own, 1);
      result = holds(own, 50) && !cudaFree(own);
    });
  for (auto& thread : threads) thread.join();
  return passed[0] && passed[1] && passed[2] && passed[3];
}

// awaitHost gives up after some seconds, and then leaves -1.
__global__ void awaitHost(volatile int* flag) {
  for (long long began = clock64(); !*flag;)
    if (clock64() - began > 10000000000) *flag = -1;
}

extern "C" int handshake() {
  int *flag, *data;
  MUST(!cudaMallocHost(&flag, sizeof *flag) && !cudaMalloc(&data, bytes));
  fill<<<4, 256>>>(data, 0);
  *flag = 0;
  awaitHost<<<1, 1>>>(flag);
  fill<<<4, 256>>>(data, 9);
  MUST(*flag == 0);
  *(volatile int*)flag = 1;
  return holds(data, 9) && !cudaFree(data) && !cudaFreeHost(flag);
}

extern "C" int sharing() {
  int* data;
  cudaIpcMemHandle_t handle;
  MUST(!cudaMalloc(&data, bytes) && !cudaIpcGetMemHandle(&handle, data) && !cudaFree(data));
  return 1;
}

extern "C" int forksAndResets() {
  int *data, status;
  if (fork() == 0) _exit(!(!cudaMalloc(&data, bytes) && works(data)));
  MUST(wait(&status) > 0 && status == 0);
  for (int i = 0; i < 2; i++) MUST(!cudaMalloc(&data, bytes) && works(data) && !cudaDeviceReset());
  if (fork() == 0) exit(0);
  return wait(&status) > 0 && status == 0;
}
