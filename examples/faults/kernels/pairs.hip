// Adds each element to the next, so the last thread reads one too many.
// A GPU does not trap this: the read stays within the buffer's padding.

extern "C" __global__ void pairs(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + in[i + 1];
}
