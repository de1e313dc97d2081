// The kernels that both sides check. Each takes two inputs, random indices, an output and a size.
#define KERNEL(name) extern "C" __global__ void name(const float* a, const float* b, const int* index, float* c, int n)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(saxpy) {
  if (int i = THREAD; i < n) c[i] = 2 * a[i] + b[i];
}

KERNEL(stencil) {
  int i = THREAD, x = i % n, y = i / n;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) c[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n];
}

KERNEL(gather) {
  if (int i = THREAD; i < n) c[i] = a[index[i]];
}

// A sparse matrix with eight entries in each row, times a vector.
KERNEL(sparse) {
  int row = THREAD;
  float sum = 0;
  for (int k = 0; k < 8; k++) sum += a[k * n + row] * b[index[k * n + row]];
  c[row] = sum;
}

KERNEL(convolve) {
  int i = THREAD;
  float sum = 0;
  for (int k = 0; k < 17; k++) sum += a[min(i + k, n - 1)] * b[k];
  c[i] = sum;
}

KERNEL(softmax) {
  const float* row = a + blockIdx.x * n;
  float most = -1e30f, sum = 0;
  for (int i = threadIdx.x; i < n; i += 32) most = fmaxf(most, row[i]);
  for (int d = 16; d; d /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, d));
  for (int i = threadIdx.x; i < n; i += 32) sum += expf(row[i] - most);
  for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  for (int i = threadIdx.x; i < n; i += 32) c[blockIdx.x * n + i] = expf(row[i] - most) / sum;
}

KERNEL(transpose) {
  __shared__ float tile[32][33];
  int x = threadIdx.x % 32, left = blockIdx.x % (n / 32) * 32, top = blockIdx.x / (n / 32) * 32;
  for (int y = threadIdx.x / 32; y < 32; y += 8) tile[y][x] = a[(top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.x / 32; y < 32; y += 8) c[(left + y) * n + top + x] = tile[x][y];
}

KERNEL(reduce) {
  __shared__ float sums[256];
  int t = threadIdx.x;
  sums[t] = a[THREAD];
  __syncthreads();
  for (int d = 128; d; d /= 2) {
    if (t < d) sums[t] += sums[t + d];
    __syncthreads();
  }
  if (t == 0) c[blockIdx.x] = sums[0];
}

KERNEL(scan) {
  __shared__ float sums[2][256];
  int t = threadIdx.x, from = 0;
  sums[0][t] = a[THREAD];
  for (int d = 1; d < 256; d *= 2, from ^= 1) {
    __syncthreads();
    sums[!from][t] = sums[from][t] + (t >= d ? sums[from][t - d] : 0);
  }
  c[THREAD] = sums[from][t];
}

KERNEL(histogram) {
  __shared__ int counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) atomicAdd(&counts[index[i] % 256], 1);
  __syncthreads();
  c[THREAD] = counts[threadIdx.x];
}

KERNEL(matmul) {
  __shared__ float s[16][16], t[16][16];
  int x = threadIdx.x % 16, y = threadIdx.x / 16, row = blockIdx.x / (n / 16) * 16 + y, column = blockIdx.x % (n / 16) * 16 + x;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    s[y][x] = a[row * n + k + x];
    t[y][x] = b[(k + y) * n + column];
    __syncthreads();
    for (int j = 0; j < 16; j++) sum += s[y][j] * t[j][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

KERNEL(overrun) { c[THREAD] = a[THREAD + n]; }

#ifdef __CUDACC_RTC__
#include <mma.h>

// A product on tensor cores. A block of sixteen warps makes 64 by 64 elements, from tiles in shared memory.
KERNEL(tensor) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half s[64][72], t[64][72];
  int top = blockIdx.x / (n / 64) * 64, left = blockIdx.x % (n / 64) * 64, row = threadIdx.x / 128 * 16, column = threadIdx.x / 32 % 4 * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> p;
  fragment<matrix_b, 16, 16, 16, half, row_major> q;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 64) {
    for (int x = threadIdx.x % 64, y = threadIdx.x / 64; y < 64; y += 8) {
      s[y][x] = a[(top + y) * n + k + x];
      t[y][x] = b[(k + y) * n + left + x];
    }
    __syncthreads();
    for (int j = 0; j < 64; j += 16) {
      load_matrix_sync(p, &s[row][j], 72);
      load_matrix_sync(q, &t[j][column], 72);
      mma_sync(sum, p, q, sum);
    }
    __syncthreads();
  }
  store_matrix_sync(c + (top + row) * n + left + column, sum, n, mem_row_major);
}
#endif
