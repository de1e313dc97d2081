// What compiles for AMD and not for NVIDIA. Each check that fails sets its own bit.
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

static_assert(__HIPCC__, "also in a .cu file");

struct Particle {
  float3 position;
  __device__ Particle(float x) : position(x, 2, 3) {}
};

template <class Vector> __device__ Vector ones() { return Vector(typename Vector::value_type(1)); }

__global__ void checks(int* failed, int* count) {
  __shared__ float2 pairs[32];
  const int lane = threadIdx.x;
  HIP_vector_type<int, 4> steps{2};
  pairs[lane] = float2(lane, 0.5);
  __hip_atomic_fetch_add(count, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  __syncthreads();
  steps[1] = 7;
  const bool passed[] = {
      pairs[lane ^ 1] == make_float2(lane ^ 1, 0.5f),
      steps++ == int4(2, 7, 2, 2),
      --steps == +int4(2, 7, 2, 2),
      ones<uint3>() == make_uint3(1, 1, 1),
      Particle(1).position[2] == 3,
      __hip_atomic_load(count, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) == 32,
      __builtin_amdgcn_ds_bpermute(4 * 5, lane) == 5,
      __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)) == lane,
  };
  for (unsigned i = 0; i < sizeof passed; i++) atomicOr(failed, !passed[i] << i);
}

extern "C" int check() {
  std::array<int, 2> results{};  // with no include of its own
  int *failed, *count, rate;
  hipEvent_t stop;
  if (hipProfilerStart() || hipEventCreate(&stop) || hipExtMallocWithFlags(&failed, sizeof results, hipDeviceMallocDefault)) return -1;
  if (hipDeviceGetAttribute(&rate, hipDeviceAttributeWallClockRate, 0) || rate != 1000000) return -2;
  count = failed + 1;
  void* args[] = {&failed, &count};
  if (hipMemset(failed, 0, sizeof results) || hipExtLaunchKernel((const void*)checks, 1, 32, args, 0, 0, nullptr, stop, 0)) return -3;
  if (hipEventSynchronize(stop) || hipMemcpy(&results, failed, sizeof results, hipMemcpyDefault) || results[1] != 32) return -4;
  return hipFree(failed) || hipEventDestroy(stop) ? -5 : results[0];
}
