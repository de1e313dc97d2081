// Kernels that must be cut at their barriers.
// Each takes zeroed ints, one for each thread, and the number 5. Blocks have 64 threads.
#define RANK (threadIdx.y * blockDim.x + threadIdx.x)
#define SLOT out[blockIdx.x * 64 + RANK]
constexpr int Width = 64;
__device__ int offsets[4] = {3, 1, 4, 1};

__device__ void exchange(int& a, int& b) { int c = a; a = b; b = c; }
__device__ int rank() { return RANK; }

__global__ void tree(int* out, int n) {
  __shared__ int s[Width];
  unsigned t = RANK;
  s[t] = t * n + blockIdx.x;
  __syncthreads();
  for (unsigned k = Width / 2; k > 0; k >>= 1) {
    if (t < k) s[t] += s[t + k];
    __syncthreads();
  }
  SLOT = s[t];
}

__global__ void early_returns(int* out, int n) {
  __shared__ int s[Width];
  if (blockIdx.x == 1) return;
  int t = rank();
  s[t] = 0;
  for (int round = 0;; ++round) {
    s[t] += t + round;
    __syncthreads();
    SLOT += s[(t + 1) % Width];
    __syncthreads();
    if (t % n <= round) return;
  }
}

__global__ void return_ends_the_loop_body(int* out, int n) {
  for (int i = 0; i < n; i++)
    if (i % 2) __syncthreads();
    else if (++SLOT == RANK % 3) return;
}

__global__ void changed_parameters(int* out, int n) {
  extern __shared__ int s[];
  out += blockIdx.x * 64;
  out += RANK;
  int step = 1;
  do {
    s[RANK] = n;
    __syncthreads();
    n += s[RANK ^ step] + RANK;
    step *= 2;
    __syncthreads();
  } while (step < 16);
  *out = n;
}

__global__ void values_are_not_recomputed_from_what_changed(int* out, int n) {
  __shared__ int s[Width];
  int scale = 2;
  s[RANK] = RANK;
  int scaled = scale * RANK, loaded = s[RANK], through = (int)*(s + RANK);
  scale += n;
  __syncthreads();
  s[RANK] = -1;
  __syncthreads();
  SLOT = scaled + 1000 * loaded + 7 * through + scale;
}

__global__ void addresses_outlive_barriers(int* out, int n) {
  int local[3] = {1, 2, (int)RANK}, x = 4, y = n, punned = 0;
  int *p = local, *q = RANK % 2 ? &x : &y;
  __syncthreads();
  p[1] += RANK;
  *q += 10;
  *(short*)&punned = RANK;
  __syncthreads();
  exchange(x, y);
  __syncthreads();
  SLOT = p[1] + p[2] + 100 * x + 10000 * y + punned;
}

struct Point { int x, y; };
template <class Value, int Count>
__global__ void generic(int* out, int n) {
  __shared__ Value s[Width];
  using Sum = Value;
  const int last = Count - 1;
  Sum sums[last + 1] = {};
  auto seed = offsets[RANK % 4] * Value(2);
  Point point{(int)threadIdx.x, (int)n};
  int i;
#pragma unroll
  for (i = 0; i < 2 * Count; i++) {
    if (i == 1) continue;
    if (i > n) break;
    s[RANK] = seed + i;
    __syncthreads();
    if constexpr (Count > 1) {
      sums[i % Count] += s[Width - 1 - RANK];
      __syncthreads();
    }
    point.y += sums[last];
  }
  SLOT = sums[0] + point.x + point.y + i;
}
template __global__ void generic<float, 4>(int*, int);

__global__ void condition_in_shared_memory(int* out, int n) {
  __shared__ int left;
  if (RANK == 0) left = n;
  __syncthreads();
  while (left > 0) {
    switch (RANK % 3) {
      case 0: SLOT += left; break;
      default: SLOT -= 1;
    }
    __syncthreads();
    if (RANK == 7) left--;
    __syncthreads();
  }
}

// The compiler finds that Value is no scalar, and the kernel is cut with less assumed.
template <class Value>
__global__ void not_a_scalar(int* out, int n) {
  const Value zero = Value();
  Value sum = zero;
  for (int i = 0; i < n; i++) {
    sum += make_int2(i, RANK);
    __syncthreads();
  }
  SLOT = sum.x + sum.y;
}
template __global__ void not_a_scalar<int2>(int*, int);

__device__ int twice(const int& x) { return 2 * x; }

__global__ void arguments_are_only_read(int* out, int n) {
  const int rounds = min(n, 4);
  for (int i = 0; i < rounds; i++) {
    SLOT += twice(n) + max(i, (int)RANK) + (int)sqrtf(rounds);
    __syncthreads();
  }
}

template <class Number> __device__ Number divide_up(Number a, Number b) { return (a + b - 1) / b; }

__global__ void bounds_from_pure_functions(int* out, int n) {
  const int2 size = {n, 2};
  for (int i = 0; i < divide_up(n, 2) + ceil(n / 4.f); i++) {
    SLOT += size.x * i + RANK;
    __syncthreads();
  }
}

// Only the first threads of each row need to run each of these steps, or it may look that way.
__global__ void first_threads(int* out, int n) {
  const int column = threadIdx.x;
  const unsigned char wraps = threadIdx.x * 8;
  int sum = 1;
#define STEP(...) __syncthreads(); __VA_ARGS__; __syncthreads(); sum *= 3;
  STEP(if (column < n) sum++)
  STEP(if (column < -n) sum++)
  STEP(if (threadIdx.x < -n) sum++)
  STEP(if (column < n / 2.f) sum++)
  STEP(if (column < n * 1000) sum++)
  STEP(if (column == 0) sum++)
  STEP(if (column == n) sum++)
  STEP(if (wraps < n) sum++)
  STEP(if (column < n && sum % 2) sum++)
  STEP(if (column < n && sum % 2 || RANK > 50) sum++)
  STEP(if (column < n ? n < 0 : n > 0) sum++)
  STEP(if (column < n == 0) sum++)
  STEP(if (column < n) sum++; else sum--)
  STEP(if (column < sum % 7) sum++)
  STEP(if (column < 8) sum += __popc(__activemask()))
  STEP(if (column < 32) sum += __shfl_xor(sum, 17))
  STEP(if (column < 2) return)
#undef STEP
  SLOT = sum;
}
