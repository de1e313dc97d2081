// What a C++ program gets from CUDA's driver API, with no isolation: written
// plainly ("native"), and with graphs, pinned memory and a pool ("tuned").
// Usage: native CUBIN. Prints "kind row microseconds" lines. With no argument,
// it only starts CUDA, as any program must.
#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#define CHECK(call) do { if (int rc = (call)) { fprintf(stderr, "%s failed: %d\n", #call, rc); exit(1); } } while (0)

static CUstream stream;
static void wait() { CHECK(cuStreamSynchronize(stream)); }

template <class F> static void report(const char* kind, const std::string& row, int runs, int per, F work) {
  std::vector<double> times;
  work();
  for (int i = 0; i < runs; i++) {
    auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  printf("%s %s %.4f\n", kind, row.c_str(), times[times.size() / 2] / per);
}

// Folds draws launches, as bench/launches.go does, and knows their result.
struct Folds {
  CUfunction kernels[4];
  CUdeviceptr x;
  unsigned by = 0, want = 0;
  void* args[2] = {&x, &by};

  CUDA_KERNEL_NODE_PARAMS next(bool random) {
    by = by * 1664525 + 1013904223;
    unsigned which = random ? by >> 30 : 0, grid = random ? 1 + (by >> 24) % 8 : 1, block = random ? 32 << (by >> 20) % 4 : 32;
    want = want * (3 + 2 * which) + by + grid + block;
    return {kernels[which], grid, 1, 1, block, 1, 1, 0, args};
  }
  void launch(int count, bool random) {
    for (int i = 0; i < count; i++) {
      CUDA_KERNEL_NODE_PARAMS p = next(random);
      CHECK(cuLaunchKernel(p.func, p.gridDimX, 1, 1, p.blockDimX, 1, 1, 0, stream, args, nullptr));
    }
  }
};

// Chain is a graph of 100 launches, rewritten before each run.
struct Chain {
  CUgraphNode nodes[100];
  CUgraphExec exec;

  explicit Chain(Folds& folds) {
    CUgraph graph;
    CHECK(cuGraphCreate(&graph, 0));
    for (int i = 0; i < 100; i++) {
      CUDA_KERNEL_NODE_PARAMS p = folds.next(false);
      CHECK(cuGraphAddKernelNode(nodes + i, graph, i ? nodes + i - 1 : nullptr, i > 0, &p));
    }
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, stream));  // rewritten before its first run, it would stay slower
  }
  void launch(Folds& folds, int count, bool random) {
    for (; count > 0; count -= 100) {
      for (CUgraphNode node : nodes) {
        CUDA_KERNEL_NODE_PARAMS p = folds.next(random);
        CHECK(cuGraphExecKernelNodeSetParams(exec, node, &p));
      }
      CHECK(cuGraphLaunch(exec, stream));
    }
  }
};

static void launches(CUmodule module) {
  Folds folds;
  for (int i = 0; i < 4; i++) CHECK(cuModuleGetFunction(folds.kernels + i, module, ("fold" + std::to_string(i)).c_str()));
  CHECK(cuMemAlloc(&folds.x, 256));
  CHECK(cuMemsetD32Async(folds.x, 0, 1, stream));
  Chain chain(folds), mixed(folds);
  report("native", "launch-wait", 5001, 1, [&] { folds.launch(1, false), wait(); });
  report("native", "stream", 9, 20000, [&] { folds.launch(20000, false), wait(); });
  report("native", "random", 9, 20000, [&] { folds.launch(20000, true), wait(); });
  report("native", "loop", 301, 1, [&] { folds.launch(100, false), wait(); });
  report("tuned", "stream", 9, 20000, [&] { chain.launch(folds, 20000, false), wait(); });
  report("tuned", "random", 9, 20000, [&] { mixed.launch(folds, 20000, true), wait(); });
  report("tuned", "loop", 301, 1, [&] { chain.launch(folds, 100, false), wait(); });
  unsigned got, words[64] = {};
  report("native", "upload-launch", 21, 1, [&] {
    for (int i = 0; i < 500; i++) {
      words[0] = folds.want = folds.by;
      CHECK(cuMemcpyHtoDAsync(folds.x, words, sizeof words, stream));
      folds.launch(1, false);
    }
    wait();
  });
  report("native", "fill-launches", 21, 1, [&] {
    for (int i = 0; i < 500; i++) {
      folds.want = (folds.by & 0xff) * 0x01010101;
      CHECK(cuMemsetD8Async(folds.x, folds.by, sizeof words, stream));
      folds.launch(2, false);
    }
    wait();
  });
  CUevent events[500];
  for (CUevent& event : events) CHECK(cuEventCreate(&event, CU_EVENT_DEFAULT));
  for (int count : {1, 500})
    report("native", count == 1 ? "same-event" : "own-event", 21, 1, [&] {
      for (int i = 0; i < 500; i++) {
        folds.launch(1, false);
        CHECK(cuEventRecord(events[i % count], stream));
      }
      wait();
    });
  report("native", "launches-read", 2001, 1, [&] {
    folds.launch(5, false);
    CHECK(cuMemcpyDtoHAsync(&got, folds.x, 4, stream));
    wait();
    CHECK(got != folds.want);
  });
  CHECK(cuMemcpyDtoH(&got, folds.x, 4));
  CHECK(got != folds.want);
}

template <class T> static T* pinned(size_t n) {
  void* memory;
  CHECK(cuMemAllocHost(&memory, n * sizeof(T)));
  return static_cast<T*>(memory);
}

static void copy(const char* kind, const std::string& size, size_t bytes, int runs, char* from, char* to) {
  CUdeviceptr x;
  CHECK(cuMemAlloc(&x, bytes));
  for (size_t i = 0; i < bytes; i++) from[i] = i % 251, to[i] = 0;
  report(kind, "upload-" + size, runs, 1, [&] { CHECK(cuMemcpyHtoDAsync(x, from, bytes, stream)); wait(); });
  report(kind, "download-" + size, runs, 1, [&] { CHECK(cuMemcpyDtoHAsync(to, x, bytes, stream)); wait(); });
  CHECK(memcmp(from, to, bytes));
  CHECK(cuMemFree(x));
}

static void copies() {
  const size_t most = 256 << 20;
  std::vector<char> from(most), to(most);
  char *pinned_from = pinned<char>(most), *pinned_to = pinned<char>(most);
  struct { const char* name; size_t bytes; int runs; } sizes[] = {{"4KiB", 4 << 10, 2001}, {"64KiB", 64 << 10, 1001}, {"1MiB", 1 << 20, 201}, {"4MiB", 4 << 20, 101}, {"256MiB", most, 9}};
  for (auto size : sizes) {
    copy("native", size.name, size.bytes, size.runs, from.data(), to.data());
    copy("tuned", size.name, size.bytes, size.runs, pinned_from, pinned_to);
  }
  copy("native", "pinned", most, 9, pinned_from, pinned_to);
}

static void vector_add(const char* kind, CUfunction kernel, size_t n, float* a, float* c, bool pooled) {
  for (size_t i = 0; i < n; i++) a[i] = a[n + i] = 1.618f + i;
  report(kind, "vector-add", 51, 1, [&] {
    CUdeviceptr d[3];
    for (CUdeviceptr& p : d) CHECK(pooled ? cuMemAllocAsync(&p, n * 4, stream) : cuMemAlloc(&p, n * 4));
    CHECK(cuMemcpyHtoDAsync(d[1], a, n * 4, stream));
    CHECK(cuMemcpyHtoDAsync(d[2], a + n, n * 4, stream));
    void* args[] = {d, d + 1, d + 2, &n};
    CHECK(cuLaunchKernel(kernel, 512, 1, 1, 256, 1, 1, 0, stream, args, nullptr));
    CHECK(cuMemcpyDtoHAsync(c, d[0], n * 4, stream));
    wait();
    for (CUdeviceptr p : d) CHECK(pooled ? cuMemFreeAsync(p, stream) : cuMemFree(p));
  });
  for (size_t i = 0; i < n; i++) CHECK(c[i] != a[i] + a[n + i]);
}

static void allocations(CUmodule module) {
  CUmemoryPool pool;
  cuuint64_t keep_all = ~0ull;
  CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all));
  CUdeviceptr p;
  report("native", "alloc", 201, 1, [&] { CHECK(cuMemAlloc(&p, 1 << 20)); CHECK(cuMemFree(p)); });
  report("tuned", "alloc", 201, 1, [&] { CHECK(cuMemAllocAsync(&p, 1 << 20, stream)); CHECK(cuMemFreeAsync(p, stream)); });

  const size_t n = 1000000;
  CUfunction kernel;
  CHECK(cuModuleGetFunction(&kernel, module, "vector_add"));
  std::vector<float> in(2 * n), out(n);
  vector_add("native", kernel, n, in.data(), out.data(), false);
  vector_add("tuned", kernel, n, pinned<float>(2 * n), pinned<float>(n), true);
}

int main(int argc, char** argv) {
  CUcontext context;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  if (argc < 2) return 0;
  CUmodule module;
  CHECK(cuModuleLoad(&module, argv[1]));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  allocations(module);
  launches(module);
  copies();
}
