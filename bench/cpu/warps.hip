// Kernels that reduce with shuffles, beside the same with barriers alone. Each is
// written as such kernels usually are. Blocks have 256 threads, and rows have n elements.

__device__ float warp_sum(float x) {
  for (int offset = 16; offset > 0; offset /= 2) x += __shfl_xor_sync(0xffffffff, x, offset);
  return x;
}

__device__ float warp_max(float x) {
  for (int offset = 16; offset > 0; offset /= 2) x = fmaxf(x, __shfl_xor_sync(0xffffffff, x, offset));
  return x;
}

__global__ void reduce_shuffles(float* out, const float* a, int n) {
  __shared__ float part[8];
  unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  float sum = i < n ? a[i] : 0;
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (t % 32 == 0) part[t / 32] = sum;
  __syncthreads();
  if (t < 32) {
    sum = warp_sum(t < 8 ? part[t] : 0);
    if (t == 0) out[blockIdx.x] = sum;
  }
}

__global__ void reduce_barriers(float* out, const float* a, int n) {
  __shared__ float part[256];
  unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  part[t] = i < n ? a[i] : 0;
  __syncthreads();
  for (unsigned k = blockDim.x / 2; k > 0; k >>= 1) {
    if (t < k) part[t] += part[t + k];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = part[0];
}

__global__ void softmax_shuffles(float* out, const float* a, int n) {
  __shared__ float tops[8], sums[8];
  int t = threadIdx.x, lane = t % 32;
  const float* row = a + blockIdx.x * n;
  float top = -INFINITY, sum = 0;
  for (int i = t; i < n; i += blockDim.x) top = fmaxf(top, row[i]);
  top = warp_max(top);
  if (lane == 0) tops[t / 32] = top;
  __syncthreads();
  top = warp_max(lane < 8 ? tops[lane] : -INFINITY);
  for (int i = t; i < n; i += blockDim.x) sum += expf(row[i] - top);
  sum = warp_sum(sum);
  if (lane == 0) sums[t / 32] = sum;
  __syncthreads();
  sum = warp_sum(lane < 8 ? sums[lane] : 0);
  for (int i = t; i < n; i += blockDim.x) out[blockIdx.x * n + i] = expf(row[i] - top) / sum;
}

__global__ void softmax_barriers(float* out, const float* a, int n) {
  __shared__ float tops[256], sums[256];
  int t = threadIdx.x;
  const float* row = a + blockIdx.x * n;
  float top = -INFINITY, sum = 0;
  for (int i = t; i < n; i += blockDim.x) top = fmaxf(top, row[i]);
  tops[t] = top;
  __syncthreads();
  for (int k = blockDim.x / 2; k > 0; k /= 2) {
    if (t < k) tops[t] = fmaxf(tops[t], tops[t + k]);
    __syncthreads();
  }
  for (int i = t; i < n; i += blockDim.x) sum += expf(row[i] - tops[0]);
  sums[t] = sum;
  __syncthreads();
  for (int k = blockDim.x / 2; k > 0; k /= 2) {
    if (t < k) sums[t] += sums[t + k];
    __syncthreads();
  }
  for (int i = t; i < n; i += blockDim.x) out[blockIdx.x * n + i] = expf(row[i] - tops[0]) / sums[0];
}

__device__ float block_sum(float x) {
  __shared__ float part[8];
  x = warp_sum(x);
  __syncthreads();
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = x;
  __syncthreads();
  return warp_sum(threadIdx.x % 32 < 8 ? part[threadIdx.x % 32] : 0);
}

__global__ void layernorm_shuffles(float* out, const float* a, int n) {
  int t = threadIdx.x;
  const float* row = a + blockIdx.x * n;
  float sum = 0, squares = 0;
  for (int i = t; i < n; i += blockDim.x) sum += row[i];
  float mean = block_sum(sum) / n;
  for (int i = t; i < n; i += blockDim.x) squares += (row[i] - mean) * (row[i] - mean);
  float scale = rsqrtf(block_sum(squares) / n + 1e-5f);
  for (int i = t; i < n; i += blockDim.x) out[blockIdx.x * n + i] = (row[i] - mean) * scale + 2;
}

__global__ void layernorm_barriers(float* out, const float* a, int n) {
  __shared__ float sums[256], squares[256];
  int t = threadIdx.x;
  const float* row = a + blockIdx.x * n;
  float sum = 0;
  for (int i = t; i < n; i += blockDim.x) sum += row[i];
  sums[t] = sum;
  __syncthreads();
  for (int k = blockDim.x / 2; k > 0; k /= 2) {
    if (t < k) sums[t] += sums[t + k];
    __syncthreads();
  }
  float mean = sums[0] / n;
  sum = 0;
  for (int i = t; i < n; i += blockDim.x) sum += (row[i] - mean) * (row[i] - mean);
  squares[t] = sum;
  __syncthreads();
  for (int k = blockDim.x / 2; k > 0; k /= 2) {
    if (t < k) squares[t] += squares[t + k];
    __syncthreads();
  }
  float scale = rsqrtf(squares[0] / n + 1e-5f);
  for (int i = t; i < n; i += blockDim.x) out[blockIdx.x * n + i] = (row[i] - mean) * scale + 2;
}
