// Wrong: with eight rows to a block, it drops those that are left over.
#include "warps.h"

extern "C" void solve(const float* in, float* out, int rows, int columns) {
  normalize<<<rows / 8, dim3(32, 8)>>>(in, out, columns);
}
