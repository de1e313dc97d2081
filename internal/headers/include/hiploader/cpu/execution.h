// The CPU device's execution model: the language's qualifiers and built-in
// variables, and the primitives that the device library stands on.
#pragma once
#pragma GCC system_header

// These reach the rewrite that follows preprocessing, which gives them meaning.
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#define __noinline__ __noinline__
#define __launch_bounds__ __launch_bounds__

#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

#include "state.h"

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

#include "barriers.h"
#include "exchange.h"
#include "kernel.h"
#include "regions.h"
