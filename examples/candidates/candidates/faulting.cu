// Faults: it rounds the rows up, and the kernel has no guard.
#include "warps.h"

extern "C" void solve(const float* in, float* out, int rows, int columns) {
  normalize<<<(rows + 7) / 8, dim3(32, 8)>>>(in, out, columns);
}
