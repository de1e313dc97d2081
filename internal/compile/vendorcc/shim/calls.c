// Linked into every library that nvcc builds, round each call of CUDA's runtime that the library
// makes (ld --wrap). It shows checked mode the stack of a call that has failed or allocated.
// A line of WRAP or WRAP_ALLOCATION follows for each function.
#include <hiploader/host/shim.h>

#define HIDDEN __attribute__((visibility("hidden")))

const char* cudaGetErrorName(int error);

// Each returns 1 if it need never be called again.
HIPLOADER_FORWARD_AS(int, hiploaderCallFailed, (const char* call, const char* errorName, int error, void* const* stack, int depth), (call, errorName, error, stack, depth))
HIPLOADER_FORWARD_AS(int, hiploaderAllocated, (void* pointer, void* const* stack, int depth), (pointer, stack, depth))

HIDDEN void hiploaderAfterCall(const char* call, int error, void** allocated) {
  enum { notReady = 600, unloading = 4, maxDepth = 24 };
  static int unwanted;
  void* stack[maxDepth];
  if (error == notReady || error == unloading || __atomic_load_n(&unwanted, __ATOMIC_RELAXED) || !hiploaderFind("hiploaderAllocated")) return;
  int depth = hiploaderBacktrace(stack, maxDepth);
  int answer = error ? hiploaderCallFailed(call, cudaGetErrorName(error), error, stack, depth) : hiploaderAllocated(*allocated, stack, depth);
  __atomic_store_n(&unwanted, answer, __ATOMIC_RELAXED);
}

// Sixteen words cover the registers and the stack that any of these functions takes its arguments from.
#define WORDS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l, type m, type n, type o, type p
#define WRAP_AS(name, allocates)                                                  \
  int __real_##name(WORDS(void*));                                                \
  HIDDEN int __wrap_##name(WORDS(void*)) {                                        \
    int error = __real_##name(WORDS());                                           \
    if (error || allocates) hiploaderAfterCall(#name, error, (void**)a);          \
    return error;                                                                 \
  }
#define WRAP(name) WRAP_AS(name, 0)
#define WRAP_ALLOCATION(name) WRAP_AS(name, 1)
