constexpr int radius = 2, span = 2 * radius + 1, tile_size = 16;

__constant__ float weights[span * span];

// Pixels outside the image are those of its edge.
__global__ void convolve(float* out, const float* in, int width, int height) {
  constexpr int padded = tile_size + 2 * radius;
  __shared__ float tile[padded][padded];
  int left = blockIdx.x * tile_size, top = blockIdx.y * tile_size;
  for (int y = threadIdx.y; y < padded; y += tile_size)
    for (int x = threadIdx.x; x < padded; x += tile_size)
      tile[y][x] = in[min(max(top + y - radius, 0), height - 1) * width + min(max(left + x - radius, 0), width - 1)];
  __syncthreads();
  int x = left + threadIdx.x, y = top + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int i = 0; i < span * span; i++) sum += weights[i] * tile[threadIdx.y + i / span][threadIdx.x + i % span];
  out[y * width + x] = sum;
}

// One step of heat flow in a periodic cube.
__global__ void heat(double* out, const double* in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= n || y >= n || z >= n) return;
  auto at = [=](int dx, int dy, int dz) { return in[((z + dz + n) % n * n + (y + dy + n) % n) * n + (x + dx + n) % n]; };
  out[(z * n + y) * n + x] = 0.4 * at(0, 0, 0) + 0.1 * (at(1, 0, 0) + at(-1, 0, 0) + at(0, 1, 0) + at(0, -1, 0) + at(0, 0, 1) + at(0, 0, -1));
}

__global__ void grey(unsigned char* out, const unsigned char* rgba, int pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pixels) return;
  uchar4 pixel = reinterpret_cast<const uchar4*>(rgba)[i];
  out[i] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
}

// One block sweeps the table's anti-diagonals. Thread i has row i + 1.
__global__ void edit_distance(int* distance, const unsigned char* a, const unsigned char* b, int b_length) {
  __shared__ int diagonals[3][257];
  int row = threadIdx.x + 1, rows = blockDim.x;
  for (int sum = 0; sum <= rows + b_length; sum++) {
    int *now = diagonals[sum % 3], *last = diagonals[(sum + 2) % 3], *before = diagonals[(sum + 1) % 3], column = sum - row;
    if (row == 1) now[0] = sum;
    if (column == 0) now[row] = row;
    if (column > 0 && column <= b_length) now[row] = min(before[row - 1] + (a[row - 1] != b[column - 1]), min(last[row - 1], last[row]) + 1);
    __syncthreads();
  }
  if (row == rows) *distance = diagonals[(rows + b_length) % 3][rows];
}
