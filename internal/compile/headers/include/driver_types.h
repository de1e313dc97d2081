#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <driver_types.h>
#else
#include <cuda_runtime.h>
#endif
