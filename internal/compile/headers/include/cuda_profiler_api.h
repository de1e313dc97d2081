#if !defined(__NVCC__) && !defined(__HIP_PLATFORM_NVIDIA__)
#include <cuda_runtime.h>
#elif __has_include_next(<cuda_profiler_api.h>)
#include_next <cuda_profiler_api.h>
#else
// The header comes in a package of its own, but the calls are in the runtime.
#include <cuda_runtime.h>
#ifdef __cplusplus
extern "C" {
#endif
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
#ifdef __cplusplus
}
#endif
#endif
