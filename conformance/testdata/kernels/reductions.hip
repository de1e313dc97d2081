#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

#include "warp.h"

namespace cg = cooperative_groups;

// One partial sum for each block.
__global__ void tree_sum(int* sums, const int* in, int n) {
  extern __shared__ int part[];
  unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x * 2 + t;
  part[t] = (i < n ? in[i] : 0) + (i + blockDim.x < n ? in[i + blockDim.x] : 0);
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) part[t] += part[t + half];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = part[0];
}

__global__ void __launch_bounds__(256) dot(float* total, const float* __restrict__ a, const float* __restrict__ b, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sum = block_reduce(sum, [](float x, float y) { return x + y; });
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// One block for each row. The first of equal values wins.
__global__ void argmax(int* best, const float* rows, int width) {
  const float* row = rows + blockIdx.x * width;
  float top = -INFINITY;
  for (int i = threadIdx.x; i < width; i += blockDim.x) top = fmaxf(top, row[i]);
  top = block_reduce(top, [](float x, float y) { return fmaxf(x, y); });
  int first = width;
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    if (row[i] == top) first = min(first, i);
  first = block_reduce(first, [](int x, int y) { return min(x, y); });
  if (threadIdx.x == 0) best[blockIdx.x] = first;
}

__device__ unsigned finished_blocks;

// The block that finishes last adds up the partial sums.
__global__ void last_block_sum(int* total, volatile int* partial, const int* in, int n) {
  __shared__ bool last;
  auto add = [](int x, int y) { return x + y; };
  int i = blockIdx.x * blockDim.x + threadIdx.x, sum = block_reduce(i < n ? in[i] : 0, add);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!last) return;
  sum = 0;
  for (int block = threadIdx.x; block < gridDim.x; block += blockDim.x) sum += partial[block];
  sum = block_reduce(sum, add);
  if (threadIdx.x == 0) *total = sum;
}

// Divides by the sum of all, which is known only after the grid has met.
__global__ void normalise(float* values, float* total, int n) {
  cg::grid_group grid = cg::this_grid();
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  float sum = 0;
  for (int i = grid.thread_rank(); i < n; i += grid.size()) sum += values[i];
  for (int delta = tile.size() / 2; delta > 0; delta /= 2) sum += tile.shfl_down(sum, delta);
  if (tile.thread_rank() == 0) atomicAdd(total, sum);
  grid.sync();
  for (int i = grid.thread_rank(); i < n; i += grid.size()) values[i] /= *total;
}

__global__ void histogram(unsigned* counts, const unsigned char* bytes, int n) {
  __shared__ unsigned local[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) local[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&local[bytes[i]], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], local[bin]);
}
