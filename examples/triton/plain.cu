// The reference for export.py's kernels: the softmax of each row, with one thread for each row.
__global__ void softmax(const float* in, float* out, int columns) {
  size_t first = (size_t)(blockIdx.x * blockDim.x + threadIdx.x) * columns;
  float largest = in[first], sum = 0;
  for (int i = 1; i < columns; i++) largest = fmaxf(largest, in[first + i]);
  for (int i = 0; i < columns; i++) sum += expf(in[first + i] - largest);
  for (int i = 0; i < columns; i++) out[first + i] = expf(in[first + i] - largest) / sum;
}
