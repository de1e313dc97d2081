// Three ways to misuse shared memory, each in a block of 128 threads.
extern "C" __global__ void shift(int* values) {
  __shared__ int staged[128];
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[threadIdx.x + 1];
}

extern "C" __global__ void reverse(int* values) {
  __shared__ int staged[128];
  staged[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = staged[127 - threadIdx.x];  // before the other warps have written
}

extern "C" __global__ void accumulate(int* values) {
  __shared__ int totals[128];
  totals[threadIdx.x] += values[threadIdx.x];  // which nothing has cleared
  __syncthreads();
  values[threadIdx.x] = totals[127 - threadIdx.x];
}
