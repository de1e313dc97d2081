#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <cooperative_groups/scan.h>
#else
#include <hiploader/device/groups.h>
#endif
