// What HIP's kernel language has and CUDA's lacks, for nvcc and NVRTC.
#pragma once

#include <hiploader/device/traits.h>

// CUDA 13 deprecates some of the vector types that HIP has operators for.
#pragma nv_diag_suppress 1444
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <hiploader/device/vector_operators.h>
#pragma GCC diagnostic pop
#pragma nv_diag_default 1444

#ifdef __CUDACC__
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

template <int = 0> __device__ inline unsigned __lane_id() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % warpSize;
}
template <int = 0> __device__ inline long long wall_clock64() { return clock64(); }
template <class Real, class Term> __device__ inline Real unsafeAtomicAdd(Real* address, Term x) { return atomicAdd(address, x); }
template <class Real, class Term> __device__ inline Real safeAtomicAdd(Real* address, Term x) { return atomicAdd(address, x); }

// The forms without a mask take in the lanes that are running.
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#define __ballot(...) static_cast<unsigned long long>(__ballot_sync(__activemask(), __VA_ARGS__))
#define __match_any(...) static_cast<unsigned long long>(__match_any_sync(__activemask(), __VA_ARGS__))
#define __match_all(...) static_cast<unsigned long long>(__match_all_sync(__activemask(), __VA_ARGS__))

// The toolkit has types of these names, which a function-like macro would break.
#define __any __hiploader_any
#define __all __hiploader_all
__device__ inline int __any(int vote) { return __any_sync(__activemask(), vote); }
__device__ inline int __all(int vote) { return __all_sync(__activemask(), vote); }
#endif
