// Fails an assertion in one thread.
#include <cassert>

extern "C" __global__ void check(int n) { assert(threadIdx.x < n); }
