#include <hip/hip_cooperative_groups.h>
#ifndef __AMDGCN__
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#endif

#include "expect.h"

namespace cg = cooperative_groups;

__device__ int sum_in_memory(cg::thread_group group, int* slots, int x) {
  const int t = group.thread_rank();
  for (int half = group.size() / 2; half > 0; half /= 2) {
    slots[t] = x;
    group.sync();
    x += slots[t ^ half];
    group.sync();
  }
  return x;
}

__global__ void blocks_and_grids(Report* report) {
  cg::thread_block block = cg::this_thread_block();
  EXPECT(block.size(), 128);
  EXPECT(block.thread_rank(), rank());
  EXPECT(block.group_index().x, blockIdx.x);
  EXPECT(block.thread_index().y, threadIdx.y);
  EXPECT(cg::this_grid().size(), 128 * gridDim.x);
  EXPECT(cg::this_grid().thread_rank(), 128 * blockIdx.x + rank());
}

__global__ void groups_of_any_kind(Report* report) {
  __shared__ int slots[128];
  cg::thread_block block = cg::this_thread_block();
  EXPECT(sum_in_memory(block, slots, 1), 128);
  EXPECT(sum_in_memory(cg::tiled_partition(block, 8), slots + rank() / 8 * 8, rank()), rank() / 8 * 64 + 28);
}

__global__ void tiles(Report* report) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  cg::thread_block_tile<4> quad = cg::tiled_partition<4>(cg::this_thread_block());
  const int t = rank();
  EXPECT(quad.thread_rank(), t % 4);
  EXPECT(warp.meta_group_rank(), t / 32);
  EXPECT(warp.meta_group_size(), 4);
  EXPECT(quad.shfl(t, 2), t / 4 * 4 + 2);
  EXPECT(quad.shfl_down(t, 3), t % 4 ? t : t + 3);
  EXPECT(quad.shfl_up(t, 1), t % 4 ? t - 1 : t);
  EXPECT(warp.shfl_xor(t, 17), t ^ 17);
#ifndef __AMDGCN__
  EXPECT(cg::tiled_partition<4>(warp).meta_group_rank(), t % 32 / 4);
  EXPECT(quad.ballot(t % 2), 0xa);
  EXPECT(bool(quad.any(t == 5)), t / 4 == 1);
  EXPECT(quad.match_any(t / 2), t % 4 < 2 ? 3 : 12);
  EXPECT(warp.shfl(make_float4(0, 0, 0, t), 1).w, t / 32 * 32 + 1);
#endif
}

// Which lanes a GPU finds together is its own choice, so this holds for any.
__global__ void coalesced_lanes(Report* report) {
  if (rank() % 3) return;
  cg::coalesced_group active = cg::coalesced_threads();
  const unsigned first = active.shfl(rank(), 0);
  EXPECT(active.shfl(active.thread_rank(), active.size() - 1), active.size() - 1);
  EXPECT_TRUE(first % 3 == 0 && first + 3 * active.thread_rank() <= rank());
}

#ifndef __AMDGCN__
__global__ void partitions(Report* report) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int i = warp.thread_rank();
  cg::coalesced_group thirds = cg::labeled_partition(warp, i % 3), odd = cg::binary_partition(warp, i % 2);
  EXPECT(thirds.size(), i % 3 == 2 ? 10 : 11);
  EXPECT(thirds.thread_rank(), i / 3);
  EXPECT(thirds.meta_group_rank(), i % 3);
  EXPECT(thirds.shfl_down(i, 1), i + 3 < 32 ? i + 3 : i);
  EXPECT(odd.ballot(i < 8), 15);
  EXPECT(cg::reduce(odd, i, cg::plus<int>()), i % 2 ? 256 : 240);
  EXPECT(cg::tiled_partition(odd, 4).shfl(i, 0), i / 8 * 8 + i % 2);
}

__global__ void algorithms(Report* report) {
  cg::thread_block block = cg::this_thread_block();
  auto tile = cg::tiled_partition<16>(block);
  const int t = rank(), i = t % 16;
  EXPECT(cg::reduce(tile, float(i), cg::plus<float>()), 120);
  EXPECT(cg::reduce(tile, t, cg::greater<int>()), t | 15);
  EXPECT(cg::reduce(tile, t, cg::less<int>()), t - i);
  EXPECT(cg::inclusive_scan(tile, i), i * (i + 1) / 2);
  EXPECT(cg::exclusive_scan(tile, 2), 2 * i);

  auto wide = cg::tiled_partition<128>(block);
  EXPECT(cg::reduce(wide, t, cg::plus<int>()), 128 * 127 / 2);
  EXPECT(cg::tiled_partition<64>(block).shfl(t, 40), t / 64 * 64 + 40);
  EXPECT_TRUE(wide.any(t == 100));
}

__device__ const int squares[5] = {0, 1, 4, 9, 16};

__global__ void copies(Report* report) {
  __shared__ int copy[5];
  cg::memcpy_async(cg::this_thread_block(), copy, squares, sizeof copy);
  cg::wait(cg::this_thread_block());
  EXPECT(copy[rank() % 5], rank() % 5 * (rank() % 5));
}

__global__ void split_barrier(Report* report) {
  __shared__ int slots[128];
  cg::thread_block block = cg::this_thread_block();
  slots[rank()] = rank();
  block.barrier_wait(block.barrier_arrive());
  EXPECT(slots[127 - rank()], 127 - rank());
}
#endif
