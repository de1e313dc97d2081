// NVRTC: the vendor's on NVIDIA, and hiprtc under its names on the CPU device.
#if defined(__NVCC__) || defined(__HIP_PLATFORM_NVIDIA__)
#include_next <nvrtc.h>
#elif !defined(__NVRTC_H__)
#define __NVRTC_H__
#include <hip/hiprtc.h>
#include <hiploader/host/cuda_names.h>

// NVRTC's empty log, unlike hiprtc's, is a NUL.
static inline nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes) {
  nvrtcResult result = hiprtcGetProgramLogSize(program, bytes);
  if (!result && !*bytes) *bytes = 1;
  return result;
}

static inline nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  if (log) *log = 0;
  return hiprtcGetProgramLog(program, log);
}
#endif
