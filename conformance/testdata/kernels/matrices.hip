#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include "warp.h"

constexpr int tile_size = 16;

__global__ void transpose(float* out, const float* in, int rows, int columns) {
  __shared__ float tile[tile_size][tile_size + 1];
  int x = blockIdx.x * tile_size + threadIdx.x, y = blockIdx.y * tile_size + threadIdx.y;
  if (x < columns && y < rows) tile[threadIdx.y][threadIdx.x] = in[y * columns + x];
  __syncthreads();
  x = blockIdx.y * tile_size + threadIdx.x, y = blockIdx.x * tile_size + threadIdx.y;
  if (x < rows && y < columns) out[y * rows + x] = tile[threadIdx.x][threadIdx.y];
}

template <class T> __device__ void tiled_product(T* c, const T* a, const T* b, int m, int n, int k) {
  __shared__ T left[tile_size][tile_size], right[tile_size][tile_size];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * tile_size + ty, column = blockIdx.x * tile_size + tx;
  float sum = 0;
  for (int start = 0; start < k; start += tile_size) {
    left[ty][tx] = row < m && start + tx < k ? a[row * k + start + tx] : T(0.f);
    right[ty][tx] = column < n && start + ty < k ? b[(start + ty) * n + column] : T(0.f);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < tile_size; i++) sum += float(left[ty][i]) * float(right[i][tx]);
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = T(sum);
}

__global__ void matmul(float* c, const float* a, const float* b, int m, int n, int k) { tiled_product(c, a, b, m, n, k); }
__global__ void half_matmul(__half* c, const __half* a, const __half* b, int m, int n, int k) { tiled_product(c, a, b, m, n, k); }

// One block for each row.
__global__ void bfloat16_gemv(float* y, const __hip_bfloat16* matrix, const __hip_bfloat16* x, int width) {
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += __bfloat162float(matrix[blockIdx.x * width + i]) * __bfloat162float(x[i]);
  sum = block_reduce(sum, [](float a, float b) { return a + b; });
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

__global__ void half2_axpy(__half* y, const __half* x, float a, int pairs) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  __half2* out = reinterpret_cast<__half2*>(y);
  if (i < pairs) out[i] = __hfma2(__float2half2_rn(a), reinterpret_cast<const __half2*>(x)[i], out[i]);
}

// Compressed sparse rows, eight lanes for each row.
__global__ void sparse_product(double* y, const int* starts, const int* columns, const double* values, const double* x, int rows) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / 8;
  double sum = 0;
  if (row < rows)
    for (int i = starts[row] + thread % 8; i < starts[row + 1]; i += 8) sum += values[i] * __ldg(&x[columns[i]]);
  for (int delta = 4; delta > 0; delta /= 2) sum += __shfl_down_sync(0xffffffff, sum, delta, 8);
  if (row < rows && thread % 8 == 0) y[row] = sum;
}
