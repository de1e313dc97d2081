#include "expect.h"

#define ALL 0xffffffff

__device__ int lane() { return rank() % warpSize; }
__device__ unsigned long long whole_warp() { return ~0ull >> (64 - warpSize); }

__global__ void shuffles(Report* report) {
  const int i = lane();
  EXPECT(__lane_id(), i);
  EXPECT(__shfl_sync(ALL, i, 7), 7);
  EXPECT(__shfl_sync(ALL, i, i + 1), (i + 1) % warpSize);
  EXPECT(__shfl_sync(ALL, i, -1), warpSize - 1);
  EXPECT(__shfl_sync(ALL, i, 9, 8), i / 8 * 8 + 1);
  EXPECT(__shfl_up_sync(ALL, i, 3), i < 3 ? i : i - 3);
  EXPECT(__shfl_up_sync(ALL, i, 3, 8), i % 8 < 3 ? i : i - 3);
  EXPECT(__shfl_down_sync(ALL, i, 5), i + 5 < warpSize ? i + 5 : i);
  EXPECT(__shfl_down_sync(ALL, i, 5, 16), i % 16 + 5 < 16 ? i + 5 : i);
  EXPECT(__shfl_xor_sync(ALL, i, 5), i ^ 5);
  EXPECT(__shfl_xor_sync(ALL, i, 8, 8), i & ~8);
  EXPECT(__shfl_xor_sync(ALL, i + 0.1, 1), (i ^ 1) + 0.1);
  EXPECT(__shfl_xor_sync(ALL, (long long)i << 40, 1), (long long)(i ^ 1) << 40);
}

__global__ void without_masks(Report* report) {
  const int i = lane(), broadcast = __shfl(i, 3), next = __shfl_down(i, 1, 4), partner = __shfl_xor(i, 2);
  const unsigned long long even = __ballot(i % 2 == 0), active = __activemask();
  const bool any = __any(i == 9), all = __all(i != 9);
  EXPECT(broadcast, 3);
  EXPECT(next, i % 4 == 3 ? i : i + 1);
  EXPECT(partner, i ^ 2);
  EXPECT(even, 0x5555555555555555 & whole_warp());
  EXPECT(active, whole_warp());
  EXPECT_TRUE(any && !all);
}

__global__ void votes(Report* report) {
  const int i = lane();
  EXPECT(__ballot_sync(ALL, i % 4 == 1), 0x2222222222222222 & whole_warp());
  EXPECT_TRUE(__any_sync(ALL, i == 17));
  EXPECT_TRUE(!__all_sync(ALL, i != 17));
  EXPECT_TRUE(__all_sync(ALL, i + 1));
}

__global__ void divergent_lanes(Report* report) {
  const int i = lane();
  const auto low = __ballot_sync(ALL, i < 10), high = __ballot_sync(ALL, i >= 10);
  if (i < 10) {
    EXPECT(__shfl_sync(low, i, 9), 9);
    EXPECT(__ballot_sync(low, true), 0x3ff);
  } else {
    EXPECT(__shfl_sync(high, i, 10), 10);
  }
  EXPECT(__shfl_xor_sync(ALL, i, 16), i ^ 16);
}

__global__ void lanes_that_returned(Report* report) {
  if (lane() >= 20) return;
  EXPECT(__ballot_sync(ALL, true), 0xfffff);
  EXPECT_TRUE(__all_sync(ALL, lane() < 20));
}

__global__ void syncwarp_orders_memory(Report* report) {
  __shared__ int slots[128];
  slots[rank()] = rank();
  __syncwarp();
  EXPECT(slots[rank() ^ 31], rank() ^ 31);
}

#ifndef __AMDGCN__
__global__ void matches_and_reductions(Report* report) {
  const int i = lane();
  int same;
  EXPECT(__match_any_sync(ALL, i / 4), 15ull << i / 4 * 4);
  EXPECT(__match_all_sync(ALL, 1.5, &same), whole_warp());
  EXPECT_TRUE(same);
  EXPECT(__match_all_sync(ALL, i / 16, &same), 0);
  EXPECT_TRUE(!same);
  EXPECT(__reduce_add_sync(ALL, i), warpSize * (warpSize - 1) / 2);
  EXPECT(__reduce_min_sync(ALL, i - 5), -5);
  EXPECT(__reduce_max_sync(ALL, unsigned(i - 5)), ~0u);
  EXPECT(__reduce_or_sync(ALL, 1u << i % 8), 255);
  EXPECT_TRUE(__uni_sync(ALL, 0));
  EXPECT_TRUE(!__uni_sync(ALL, i));
}
#endif

__global__ void barrier_votes(Report* report) {
  EXPECT(__syncthreads_count(rank() % 3 == 0), 43);
  EXPECT_TRUE(__syncthreads_or(rank() == 77));
  EXPECT_TRUE(!__syncthreads_or(0));
  EXPECT_TRUE(__syncthreads_and(rank() + 1));
  EXPECT_TRUE(!__syncthreads_and(rank() != 77));
  if (rank() >= 64) return;
  EXPECT(__syncthreads_count(1), 64);
}

__global__ void atomics_together(Report* report) {
  __shared__ int sum, least, most;
  __shared__ unsigned ored, anded, xored, up, down;
  __shared__ unsigned long long wide;
  __shared__ double real;
  const int t = rank();
  if (t == 0) sum = least = most = ored = xored = up = down = wide = real = 0, anded = ~0u;
  __syncthreads();
  atomicAdd(&sum, t), atomicSub(&sum, 1);
  atomicMin(&least, 5 - t), atomicMax(&most, t - 5);
  atomicOr(&ored, 1u << t % 12), atomicAnd(&anded, ~(1u << t % 12)), atomicXor(&xored, t + 1u);
  atomicInc(&up, 9u), atomicDec(&down, 9u);
  atomicAdd(&wide, 1ull << 33), atomicAdd(&real, 0.25);
  __syncthreads();
  EXPECT(sum, 128 * 127 / 2 - 128);
  EXPECT_TRUE(least == -122 && most == 122);
  EXPECT_TRUE(ored == 0xfff && anded == ~0xfffu && xored == 128);
  EXPECT_TRUE(up == 8 && down == 2);
  EXPECT_TRUE(wide == 1ull << 40 && real == 32);
}

__global__ void atomics_return_the_old_value(Report* report) {
  __shared__ unsigned word;
  __shared__ float real;
  if (rank() != 0) return;
  word = 50, real = 1.5;
  EXPECT(atomicCAS(&word, 49u, 1u), 50);
  EXPECT(atomicCAS(&word, 50u, 60u), 50);
  EXPECT(atomicDec(&word, 7u), 60);
  EXPECT(atomicInc(&word, 3u), 7);
  EXPECT(atomicExch(&word, 2u), 0);
  EXPECT(atomicMax(&word, ~0u), 2);
  EXPECT(atomicAdd(&real, NAN), 1.5);
  EXPECT_TRUE(isnan(atomicAdd(&real, 1.f)));
}
