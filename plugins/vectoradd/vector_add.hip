// Each thread adds every (threads in the grid)th pair, so any grid covers any n.
extern "C" __global__ void vector_add(float* sum, const float* a, const float* b, size_t n) {
  size_t stride = size_t(blockDim.x) * gridDim.x;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += stride) {
    sum[i] = a[i] + b[i];
  }
}
