// hipDeviceProp_t's list of what kernels may use.
#pragma once

typedef struct hipDeviceArch_t {
  unsigned hasGlobalInt32Atomics : 1, hasGlobalFloatAtomicExch : 1, hasSharedInt32Atomics : 1, hasSharedFloatAtomicExch : 1,
      hasFloatAtomicAdd : 1, hasGlobalInt64Atomics : 1, hasSharedInt64Atomics : 1, hasDoubles : 1, hasWarpVote : 1, hasWarpBallot : 1,
      hasWarpShuffle : 1, hasFunnelShift : 1, hasThreadFenceSystem : 1, hasSyncThreadsExt : 1, hasSurfaceFuncs : 1, has3dGrid : 1,
      hasDynamicParallelism : 1;
} hipDeviceArch_t;

static inline hipDeviceArch_t hiploaderArch(int gpu) {
  hipDeviceArch_t arch;
  memset(&arch, 0xff, sizeof arch);
  arch.hasSurfaceFuncs = arch.hasDynamicParallelism = gpu != 0;
  return arch;
}
