// Waits for a flag that nothing sets. So that it cannot hold a GPU for good, it
// gives up after some seconds.
extern "C" __global__ void await(volatile int* flag) {
  for (long long start = clock64(); *flag == 0 && clock64() - start < 10000000000LL;) {}
}
