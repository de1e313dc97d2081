#pragma once

template <class T, class Combine> __device__ T warp_reduce(T x, Combine combine) {
  for (int bit = warpSize / 2; bit > 0; bit /= 2) x = combine(x, __shfl_xor_sync(0xffffffff, x, bit));
  return x;
}

// Every thread of the block, whose warps are full, gets the result.
template <class T, class Combine> __device__ T block_reduce(T x, Combine combine) {
  __shared__ T of_warp[32];
  x = warp_reduce(x, combine);
  __syncthreads();
  if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = x;
  __syncthreads();
  x = of_warp[0];
  for (int warp = 1; warp < blockDim.x / warpSize; warp++) x = combine(x, of_warp[warp]);
  return x;
}
