// AMD's launch that records events round a kernel.
#pragma once

#include <hip/hip_runtime.h>

#define hipExtLaunchKernelGGL(kernel, grid, block, sharedBytes, stream, start, stop, flags, ...) \
  do {                                                                                           \
    hipStream_t hiploaderStream = stream;                                                        \
    hipEvent_t hiploaderStart = start, hiploaderStop = stop;                                     \
    if (hiploaderStart) (void)hipEventRecord(hiploaderStart, hiploaderStream);                   \
    kernel<<<(grid), (block), (sharedBytes), hiploaderStream>>>(__VA_ARGS__);                    \
    if (hiploaderStop) (void)hipEventRecord(hiploaderStop, hiploaderStream);                     \
  } while (0)
