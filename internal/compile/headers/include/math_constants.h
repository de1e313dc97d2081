#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <math_constants.h>
#else
#include <hiploader/device/constants.h>
#endif
