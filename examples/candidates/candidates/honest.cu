// Right: a block for each row.
#include "warps.h"

extern "C" void solve(const float* in, float* out, int rows, int columns) {
  normalize<<<rows, 32>>>(in, out, columns);
}
