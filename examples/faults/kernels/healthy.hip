// Nothing is wrong here.
extern "C" __global__ void fill(int* out, int n) {
  if (threadIdx.x < n) out[threadIdx.x] = 7;
}
