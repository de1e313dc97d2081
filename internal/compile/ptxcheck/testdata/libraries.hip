// Kernels as in right.hip and bugs.hip, that use NVIDIA's libraries. One whose name begins with grid is cooperative.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <mma.h>
#define KERNEL(name) extern "C" __global__ void name(int* a, int* b, int n)
#define T threadIdx.x
namespace cg = cooperative_groups;
using namespace nvcuda::wmma;

// 1 256 0 0:
KERNEL(blockAlgorithms) {
  using Sort = cub::BlockRadixSort<int, 256, 2>;
  using Scan = cub::BlockScan<int, 256>;
  using Reduce = cub::BlockReduce<int, 256>;
  __shared__ union { Sort::TempStorage sort; Scan::TempStorage scan; Reduce::TempStorage reduce; } storage;
  int keys[2] = {a[T] * 7919 % 1000, a[T + 256] * 7919 % 1000};
  Sort(storage.sort).Sort(keys);
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(keys[0], keys[0]);
  __syncthreads();
  int sum = Reduce(storage.reduce).Sum(keys[1]);
  b[T] = keys[0] + (T ? 0 : sum);
}
// 8 128 0 0:
KERNEL(gridBarrier) {
  __shared__ int s[128];
  cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, s, a + 128 * blockIdx.x, sizeof s);
  cg::wait(block);
  int i = blockIdx.x * 128 + T;
  b[i] = s[127 - T];
  cg::this_grid().sync();
  int other = b[1023 - i];
  cg::this_grid().sync();
  b[i] = other;
}
// 1 64 0 16:
KERNEL(tensorCores) {
  __shared__ __align__(32) half s[256];
  for (int i = T; i < 256; i += 64) s[i] = a[i] % 4;
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> x;
  fragment<matrix_b, 16, 16, 16, half, col_major> y;
  fragment<accumulator, 16, 16, 16, float> z;
  fill_fragment(z, 1);
  load_matrix_sync(x, s, n);
  load_matrix_sync(y, (half*)a + 2048 - 256, n);
  mma_sync(z, x, y, z);
  store_matrix_sync((float*)b + 512 + T / 32 * 256, z, n, mem_row_major);
}
// 1 32 0 72: past its 1,024
KERNEL(matrixPast) {
  fragment<accumulator, 16, 16, 16, float> z;
  fill_fragment(z, 1);
  store_matrix_sync((float*)b, z, n, mem_row_major); // here
}
// 1 32 0 1: in shared memory
KERNEL(tilePast) {
  __shared__ __align__(32) float s[16][24];
  fragment<accumulator, 16, 16, 16, float> z;
  fill_fragment(z, 1);
  store_matrix_sync(s[n], z, 24, mem_row_major); // here
  __syncthreads();
  b[T] = s[T % 16][3];
}
// 1 64 0 0: races with
KERNEL(tileRace) {
  __shared__ __align__(32) float s[16][24];
  fragment<accumulator, 16, 16, 16, float> z;
  fill_fragment(z, 1);
  if (T < 32) store_matrix_sync(s[n], z, 24, mem_row_major); // here
  if (T >= 32) b[T] = s[T % 16][3]; // here
}
// 1 64 0 0:
KERNEL(tileAndPadding) {
  __shared__ __align__(32) float s[16][24];
  fragment<accumulator, 16, 16, 16, float> z;
  fill_fragment(z, 1);
  if (T < 32) store_matrix_sync(s[n], z, 24, mem_row_major);
  else s[T % 16][16 + T / 16] = T;
  __syncthreads();
  b[T] = s[T % 16][3] + s[T % 16][18];
}
