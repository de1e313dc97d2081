// Exclusive, by an up-sweep and a down-sweep over two elements for each thread.
__global__ void tree_scan(int* out, const int* in) {
  extern __shared__ int tree[];
  int t = threadIdx.x, n = 2 * blockDim.x, base = blockIdx.x * n;
  tree[2 * t] = in[base + 2 * t];
  tree[2 * t + 1] = in[base + 2 * t + 1];
  for (int stride = 1; stride < n; stride *= 2) {
    __syncthreads();
    int right = 2 * stride * (t + 1) - 1;
    if (right < n) tree[right] += tree[right - stride];
  }
  if (t == 0) tree[n - 1] = 0;
  for (int stride = n / 2; stride > 0; stride /= 2) {
    __syncthreads();
    int right = 2 * stride * (t + 1) - 1;
    if (right >= n) continue;
    int left = tree[right - stride];
    tree[right - stride] = tree[right];
    tree[right] += left;
  }
  __syncthreads();
  out[base + 2 * t] = tree[2 * t];
  out[base + 2 * t + 1] = tree[2 * t + 1];
}

__device__ int block_inclusive_scan(int x) {
  __shared__ int of_warp[32];
  int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  for (int delta = 1; delta < warpSize; delta *= 2) {
    int earlier = __shfl_up(x, delta);
    if (lane >= delta) x += earlier;
  }
  if (lane == warpSize - 1) of_warp[warp] = x;
  __syncthreads();
  for (int i = 0; i < warp; i++) x += of_warp[i];
  __syncthreads();
  return x;
}

__global__ void shuffle_scan(int* out, const int* in) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = block_inclusive_scan(in[i]);
}

// Keeps the positive elements, in any order, with one atomic for each warp.
__global__ void compact(int* out, int* count, const int* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % warpSize, start = 0;
  bool keep = i < n && in[i] > 0;
  unsigned long long kept = __ballot(keep);
  if (!keep) return;
  int leader = __ffsll((long long)kept) - 1;
  if (lane == leader) start = atomicAdd(count, __popcll(kept));
  start = __shfl_sync(kept, start, leader);
  out[start + __popcll(kept & ((1ull << lane) - 1))] = in[i];
}

// Each block sorts its own elements.
__global__ void bitonic_sort(int* values) {
  extern __shared__ int keys[];
  unsigned t = threadIdx.x;
  keys[t] = values[blockIdx.x * blockDim.x + t];
  __syncthreads();
  for (unsigned run = 2; run <= blockDim.x; run *= 2) {
    for (unsigned gap = run / 2; gap > 0; gap /= 2) {
      unsigned partner = t ^ gap;
      if (partner > t && (keys[t] > keys[partner]) == ((t & run) == 0)) {
        int mine = keys[t];
        keys[t] = keys[partner];
        keys[partner] = mine;
      }
      __syncthreads();
    }
  }
  values[blockIdx.x * blockDim.x + t] = keys[t];
}

// Each block sorts its own elements, a bit at a time.
__global__ void radix_sort(int* values, int bits) {
  extern __shared__ int keys[];
  int t = threadIdx.x, key = values[blockIdx.x * blockDim.x + t];
  for (int bit = 0; bit < bits; bit++) {
    int one = key >> bit & 1, ones_before = block_inclusive_scan(one) - one;
    int zeros = __syncthreads_count(!one);
    keys[one ? zeros + ones_before : t - ones_before] = key;
    __syncthreads();
    key = keys[t];
  }
  values[blockIdx.x * blockDim.x + t] = key;
}

// Counts keys in a table with open addressing. An empty slot holds zero.
__global__ void count_keys(int* slots, int* counts, unsigned capacity, const int* keys, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned slot = __umulhi(keys[i] * 2654435761u, capacity);
  for (unsigned probes = 0; probes < capacity; probes++, slot = (slot + 1) % capacity) {
    int owner = atomicCAS(&slots[slot], 0, keys[i]);
    if (owner != 0 && owner != keys[i]) continue;
    atomicAdd(&counts[slot], 1);
    return;
  }
}
