// Linked into every library that nvcc builds, round CUDA's own calls (ld --wrap).
// It tells the runtime of a refused <<<>>> launch and of whether the code asked,
// and joins the last error of the module calls to CUDA's.
#include <hiploader/host/shim.h>

#define HIDDEN __attribute__((visibility("hidden")))

// Tells the runtime that it need not look for CUDA's last error itself.
const char hiploaderReportsRefusals = 1;

typedef struct {
  unsigned x, y, z;
} Extent;

const char* cudaGetErrorString(int error);
HIDDEN void hiploaderAfterCall(const char* call, int error, void** allocated);

HIPLOADER_FORWARD_AS(int, hiploaderLaunchRefused, (int error, const char* message), (error, message))
HIPLOADER_FORWARD_AS(int, hiploaderBeforeReset, (void), ())
HIPLOADER_FORWARD_AS(int, hipGetLastError, (void), ())
HIPLOADER_FORWARD_AS(int, hipPeekAtLastError, (void), ())

// Anywhere else the library is an ordinary CUDA one.
static int inPlugin(void) { return hiploaderOwner == hiploaderPid() || hiploaderFind("hipGetLastError"); }

// Only the code that nvcc writes for <<<>>> pops a configuration, and it launches next.
static __thread int silent;

int __real___cudaPopCallConfiguration(void* grid, void* block, void* sharedBytes, void* stream);
HIDDEN int __wrap___cudaPopCallConfiguration(void* grid, void* block, void* sharedBytes, void* stream) {
  int error = __real___cudaPopCallConfiguration(grid, block, sharedBytes, stream);
  silent = !error;
  return error;
}

static int launched(int error, Extent grid, Extent block, size_t sharedBytes) {
  if (error && silent && inPlugin()) {
    char message[256];
    snprintf(message, sizeof message, "%s (%d), for a grid of %u,%u,%u, a block of %u,%u,%u and %zu bytes of shared memory",
             cudaGetErrorString(error), error, grid.x, grid.y, grid.z, block.x, block.y, block.z, sharedBytes);
    hiploaderLaunchRefused(error, message);
  }
  if (error) hiploaderAfterCall("a launch", error, NULL);
  silent = 0;
  return error;
}

// Weak, since which of these exist depends on CUDA's release.
#define WRAP_LAUNCH(name)                                                                                              \
  __attribute__((weak)) int __real_##name(const void*, Extent, Extent, void**, size_t, void*);                         \
  HIDDEN int __wrap_##name(const void* kernel, Extent grid, Extent block, void** args, size_t sharedBytes, void* stream) { \
    return launched(__real_##name(kernel, grid, block, args, sharedBytes, stream), grid, block, sharedBytes);          \
  }
WRAP_LAUNCH(cudaLaunchKernel)
WRAP_LAUNCH(cudaLaunchKernel_ptsz)
WRAP_LAUNCH(__cudaLaunchKernel)
WRAP_LAUNCH(__cudaLaunchKernel_ptsz)

static int either(int cudas, int ours) { return cudas ? cudas : ours; }

int __real_cudaGetLastError(void);
HIDDEN int __wrap_cudaGetLastError(void) { return either(__real_cudaGetLastError(), inPlugin() ? hipGetLastError() : 0); }

int __real_cudaPeekAtLastError(void);
HIDDEN int __wrap_cudaPeekAtLastError(void) { return either(__real_cudaPeekAtLastError(), inPlugin() ? hipPeekAtLastError() : 0); }

int __real_cudaDeviceReset(void);
HIDDEN int __wrap_cudaDeviceReset(void) { return inPlugin() && hiploaderBeforeReset() ? 0 : __real_cudaDeviceReset(); }
