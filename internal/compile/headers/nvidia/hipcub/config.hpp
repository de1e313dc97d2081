// hipCUB on NVIDIA is CUB.
#pragma once

#include <hip/hip_runtime.h>

#include <cub/thread/thread_operators.cuh>

#define HIPCUB_WARP_THREADS 32
#define HIPCUB_DEVICE_WARP_THREADS 32
#define HIPCUB_HOST_WARP_THREADS 32

namespace hipcub {
using namespace cub;

// CUB 3 left these to its standard library.
#if CUB_VERSION >= 300000
using Sum = ::cuda::std::plus<>;
using Equality = ::cuda::std::equal_to<>;
using Inequality = ::cuda::std::not_equal_to<>;
using Min = ::cuda::minimum<>;
using Max = ::cuda::maximum<>;
#endif
}  // namespace hipcub
