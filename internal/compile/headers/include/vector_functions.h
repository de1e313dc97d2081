#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <vector_functions.h>
#else
#include <cuda_runtime.h>
#endif
