#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <mma.h>
#else
#error "tensor cores (mma.h) are not supported on the CPU device"
#endif
