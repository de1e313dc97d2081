// notes_test.go names lines of this file.
#include <cuda_runtime.h>

__global__ void set(int* out, int value) { *out = value; }

template <class Value>
static Value* allocate(size_t count) {
  Value* memory;
  cudaMalloc(&memory, count * sizeof(Value));
  return memory;
}

extern "C" int leaks() {
  void* pinned;
  cudaMallocHost(&pinned, 100);
  cudaFree(allocate<char>(1));
  return !allocate<float>(1000) || !allocate<char>(1);
}

extern "C" int failedCalls() {
  int value;
  for (int i = 0; i < 3; i++) cudaFree(&value);
  set<<<1, 4096>>>(nullptr, 1);
  return cudaGetLastError() == cudaSuccess;
}

static struct Kept {
  int* memory = nullptr;
  ~Kept() { cudaFree(memory); }
} kept;

extern "C" int freedByADestructor() { return !(kept.memory = allocate<int>(1)); }
