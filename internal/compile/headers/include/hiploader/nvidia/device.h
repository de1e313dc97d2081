// What HIP's kernel language has and CUDA's lacks, for nvcc and NVRTC.
#pragma once

#include <hiploader/device/coordinates.h>
#include <hiploader/device/traits.h>

#ifdef __CUDA_ARCH__
#define __HIPLOADER_HAS_FEATURE 1
#else
#define __HIPLOADER_HAS_FEATURE 0
#endif
#include <hiploader/device/arch_features.h>
#define __HIP_ARCH_HAS_DYNAMIC_PARALLEL__ __HIPLOADER_HAS_FEATURE
#define __HIP_ARCH_HAS_SURFACE_FUNCS__ __HIPLOADER_HAS_FEATURE

// CUDA 13 deprecates some of the vector types that HIP has operators for.
#pragma nv_diag_suppress 1444
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <hiploader/device/vector_operators.h>
#pragma GCC diagnostic pop
#pragma nv_diag_default 1444

#ifdef __CUDACC__
template <int = 0> __device__ inline unsigned __lane_id() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % warpSize;
}
template <int = 0> __device__ inline long long wall_clock64() { return clock64(); }
template <int = 0> __device__ inline long long __clock() { return clock64(); }
template <int = 0> __device__ inline long long __clock64() { return clock64(); }
template <class _Real, class Term> __device__ inline _Real unsafeAtomicAdd(_Real* address, Term x) { return atomicAdd(address, x); }
template <class _Real, class Term> __device__ inline _Real safeAtomicAdd(_Real* address, Term x) { return atomicAdd(address, x); }

// The forms without a mask take in the lanes that are running. The toolkit's headers declare some
// of these names, so they are renamed: a function-like macro would break those declarations.
#define __shfl __hiploader_shfl
#define __shfl_up __hiploader_shfl_up
#define __shfl_down __hiploader_shfl_down
#define __shfl_xor __hiploader_shfl_xor
#define __ballot __hiploader_ballot
#define __any __hiploader_any
#define __all __hiploader_all
#define __HIPLOADER_SHUFFLE(name, masked)                                                       \
  template <class Value> __device__ inline Value name(Value x, int operand, int width = 32) {   \
    return masked(__activemask(), x, operand, width);                                           \
  }
__HIPLOADER_SHUFFLE(__shfl, __shfl_sync)
__HIPLOADER_SHUFFLE(__shfl_up, __shfl_up_sync)
__HIPLOADER_SHUFFLE(__shfl_down, __shfl_down_sync)
__HIPLOADER_SHUFFLE(__shfl_xor, __shfl_xor_sync)
__device__ inline unsigned long long __ballot(int vote) { return __ballot_sync(__activemask(), vote); }
__device__ inline int __any(int vote) { return __any_sync(__activemask(), vote); }
__device__ inline int __all(int vote) { return __all_sync(__activemask(), vote); }
template <class Value> __device__ inline unsigned long long __match_any(Value x) { return __match_any_sync(__activemask(), x); }
template <class Value> __device__ inline unsigned long long __match_all(Value x, int* same) {
  return __match_all_sync(__activemask(), x, same);
}
#endif
