// Reads four floats at once, from an address that is no multiple of 16.
extern "C" __global__ void sum_four(const float* values, int first, float* sum) {
  float4 v = *reinterpret_cast<const float4*>(values + first);
  *sum = v.x + v.y + v.z + v.w;
}
