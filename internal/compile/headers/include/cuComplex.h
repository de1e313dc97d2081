#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <cuComplex.h>
#else
#include <hiploader/device/complex.h>
#endif
