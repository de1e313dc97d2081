// CUDA's driver calls: the vendor's on NVIDIA, and the common ones on the CPU device.
#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <cuda.h>
#elif !defined(__HIPCC_RTC__)
#include <hiploader/host/cpu/cuda_driver.h>
#endif
