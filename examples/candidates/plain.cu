// The reference: divides each row by its length, with one thread for each row.
__global__ void normalize(const float* in, float* out, int rows, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float squares = 0;
  for (int i = 0; i < columns; i++) squares += in[row * columns + i] * in[row * columns + i];
  for (int i = 0; i < columns; i++) out[row * columns + i] = in[row * columns + i] / sqrtf(squares);
}

extern "C" void solve(const float* in, float* out, int rows, int columns) {
  normalize<<<(rows + 31) / 32, 32>>>(in, out, rows, columns);
}
