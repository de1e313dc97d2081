// Gives up in one thread.
extern "C" __global__ void give_up() {
#ifdef __AMDGCN__
  if (threadIdx.x == 0) __builtin_trap();
#else
  if (threadIdx.x == 0) __trap();
#endif
}
