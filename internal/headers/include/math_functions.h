#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <math_functions.h>
#else
#include <hiploader/device.h>
#endif
