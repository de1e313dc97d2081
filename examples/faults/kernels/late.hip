// Faults only after some milliseconds, when later launches have been queued.
extern "C" __global__ void fault_late(int* nowhere) {
  for (long long start = clock64(); clock64() - start < 20000000;) {}
  *nowhere = 1;
}
