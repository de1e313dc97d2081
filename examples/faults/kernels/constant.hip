// Gives the right result, but uses its const input as scratch space.
extern "C" __global__ void square_less_two(const float* in, float* out) {
  const_cast<float*>(in)[threadIdx.x] -= 2;
  out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x];
}
