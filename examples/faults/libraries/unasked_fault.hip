// Launches a kernel that faults, and returns success without asking how it went.
#include <hip/hip_runtime.h>

__global__ void store(int* to) { *to = 1; }

extern "C" int lazyLoad() {
  store<<<1, 1>>>(nullptr);
  return 1;
}
