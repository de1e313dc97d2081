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

struct View { int* values; };
__global__ void setInView(View view, int at) { view.values[at] = 1; }

extern "C" int overrunsAView() {
  setInView<<<1, 1>>>({allocate<int>(10)}, 10);
  return 0;
}

extern "C" int overrunsPinnedMemory() {
  int* pinned;
  cudaMallocHost(&pinned, 10 * sizeof(int));
  set<<<1, 1>>>(pinned + 10, 1);
  return 0;
}
