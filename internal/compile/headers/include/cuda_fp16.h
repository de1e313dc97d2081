#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <cuda_fp16.h>
#else
#include <hiploader/device/half.h>
#endif
