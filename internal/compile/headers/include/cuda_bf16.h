#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <cuda_bf16.h>
#else
#include <hiploader/device/bfloat16.h>
#endif
