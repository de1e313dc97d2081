// What compute-sanitizer runs: launcher CUBIN ELEMENTS RUNS [KERNEL BLOCKS THREADS N]...
// For each kernel it prints the least nanoseconds of a launch and a wait, after one block to warm up.
#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

static void must(CUresult result) {
  if (result) fprintf(stderr, "CUDA error %d\n", result), exit(1);
}

int main(int argc, char** argv) {
  CUcontext context;
  CUmodule module;
  must(cuInit(0));
  must(cuDevicePrimaryCtxRetain(&context, 0));
  must(cuCtxSetCurrent(context));
  must(cuModuleLoad(&module, argv[1]));

  size_t elements = atol(argv[2]);
  CUdeviceptr buffers[4];
  for (CUdeviceptr& buffer : buffers) must(cuMemAlloc(&buffer, 4 * elements)), must(cuMemsetD32(buffer, 0x3f000000, elements));
  std::vector<int> index(elements);
  std::minstd_rand random;
  for (int& i : index) i = random() % elements;
  must(cuMemcpyHtoD(buffers[2], index.data(), 4 * elements));

  for (char** word = argv + 4; *word; word += 4) {
    CUfunction kernel;
    int n = atoi(word[3]);
    void* args[] = {&buffers[0], &buffers[1], &buffers[2], &buffers[3], &n};
    auto time = [&](int blocks) {
      auto began = std::chrono::steady_clock::now();
      must(cuLaunchKernel(kernel, blocks, 1, 1, atoi(word[2]), 1, 1, 0, nullptr, args, nullptr));
      must(cuCtxSynchronize());
      return long((std::chrono::steady_clock::now() - began).count());
    };
    must(cuModuleGetFunction(&kernel, module, word[0]));
    time(1);
    long least = time(atoi(word[1]));
    for (int run = 1; run < atoi(argv[3]); run++) least = std::min(least, time(atoi(word[1])));
    printf("time %s %ld\n", word[0], least);
  }
}
