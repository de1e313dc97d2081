#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <host_defines.h>
#else
#include <cuda_runtime.h>
#endif
