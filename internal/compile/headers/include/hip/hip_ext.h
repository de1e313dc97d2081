// AMD's launches that record events round a kernel.
#pragma once

#include <hip/hip_runtime.h>

// The flag only allows a launch to run out of order.
#define hipExtAnyOrderLaunch 1

static inline hipError_t hipExtLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** args, size_t sharedBytes, hipStream_t stream,
                                            hipEvent_t start, hipEvent_t stop, int flags) {
  (void)flags;
  hipError_t error = start ? hipEventRecord(start, stream) : hipSuccess;
  if (!error) error = hipLaunchKernel(kernel, grid, block, args, sharedBytes, stream);
  return error || !stop ? error : hipEventRecord(stop, stream);
}

#define hipExtLaunchKernelGGL(kernel, grid, block, sharedBytes, stream, start, stop, flags, ...) \
  do {                                                                                           \
    hipStream_t hiploaderStream = stream;                                                        \
    hipEvent_t hiploaderStart = start, hiploaderStop = stop;                                     \
    if (hiploaderStart) (void)hipEventRecord(hiploaderStart, hiploaderStream);                   \
    kernel<<<(grid), (block), (sharedBytes), hiploaderStream>>>(__VA_ARGS__);                    \
    if (hiploaderStop) (void)hipEventRecord(hiploaderStop, hiploaderStream);                     \
  } while (0)
