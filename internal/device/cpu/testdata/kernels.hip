#include <cassert>
#include <cooperative_groups.h>
#include <ctime>

#define KERNEL(name) extern "C" __global__ void name(int* out)

__device__ int global_rank() {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ void barrier() { __syncthreads(); }

KERNEL(count) { out[global_rank()]++; }

KERNEL(count_around_a_barrier) {
  if (global_rank() % 3 == 0) return void(out[global_rank()]++);
  out[global_rank()] += 2;
  barrier();
  out[global_rank()]--;
}

template <class Type> __device__ int calls;
KERNEL(counts_its_calls) { *out = ++calls<int>; }

// Each block that always saw all the others counts itself in out[1].
KERNEL(grid_rounds) {
  __shared__ int own;
  bool good = true;
  if (threadIdx.x == 0) own = blockIdx.x;
  for (int round = 1; round <= 5; round++) {
    atomicAdd(out, 1);
    cooperative_groups::this_grid().sync();
    good &= *out == round * gridDim.x * blockDim.x && own == blockIdx.x;
    cooperative_groups::this_grid().sync();
  }
  if (threadIdx.x == 0) atomicAdd(out + 1, good);
}

KERNEL(home_made_barrier) {
  if (threadIdx.x) return;
  atomicAdd(out, 1);
  for (const time_t end = time(nullptr) + 20; atomicAdd(out, 0) < gridDim.x;)
    if (time(nullptr) > end) return;
  atomicAdd(out + 1, 1);
}

KERNEL(waits_for_the_host) {
  for (const time_t end = time(nullptr) + 20; !*(volatile int*)out && time(nullptr) < end;) {}
}

KERNEL(asserts) {
  barrier();
  assert(blockIdx.x != 2 || threadIdx.x != 5);
}

KERNEL(traps) { __trap(); }

KERNEL(two_barriers) {
  if (threadIdx.x < 7) __syncthreads(); else __syncthreads();
}

KERNEL(barrier_in_a_helper) {
  if (threadIdx.x < 7) barrier();
  __syncthreads();
}

KERNEL(warp_against_barrier) {
  if (threadIdx.x == 3) __syncwarp();
  barrier();
}

KERNEL(one_block_leaves) {
  if (blockIdx.x) cooperative_groups::this_grid().sync();
}

KERNEL(asserts_before_the_grid_meets) {
  assert(blockIdx.x != 1);
  cooperative_groups::this_grid().sync();
}
