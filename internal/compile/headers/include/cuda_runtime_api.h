#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <cuda_runtime_api.h>
#else
#include <cuda_runtime.h>
#endif
