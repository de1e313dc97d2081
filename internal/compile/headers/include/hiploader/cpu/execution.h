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
#define __forceinline__ __forceinline__
#define __launch_bounds__ __launch_bounds__

#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))

// The driver shares these types, so a source's own packing must not reach them.
#pragma pack(push)
#pragma pack()

#include "state.h"

#include "arithmetic.h"
#include "barriers.h"
#include "exchange.h"
#include "kernel.h"
#include "regions.h"

#pragma pack(pop)
