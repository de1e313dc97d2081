// Divides each row by its length, with one warp for each row.
__global__ void normalize(const float* in, float* out, int columns) {
  int first = (blockIdx.x * blockDim.y + threadIdx.y) * columns;
  float squares = 0;
  for (int i = threadIdx.x; i < columns; i += 32) squares += in[first + i] * in[first + i];
  for (int step = 16; step > 0; step /= 2) squares += __shfl_xor_sync(0xffffffff, squares, step, 32);
  for (int i = threadIdx.x; i < columns; i += 32) out[first + i] = in[first + i] * rsqrtf(squares);
}
