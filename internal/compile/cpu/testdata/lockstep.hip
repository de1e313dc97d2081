// Kernels that count on how a GPU runs a warp. Each has one block of 64 threads.

__device__ int warp_sum(int x) {
  for (int offset = 16; offset; offset /= 2) x += __shfl_xor(x, offset);
  return x;
}

__global__ void lanes_join_after_a_branch(int* out) {
  int x = 1;
  if (threadIdx.x % 32 < 8) x = __popcll(__ballot(1));
  out[threadIdx.x] = warp_sum(x);
}

__global__ void lanes_join_before_the_next_pass(int* out) {
  for (int pass = 0; pass < 3; pass++) {
    out[threadIdx.x] += __popcll(__ballot(1));
    if (threadIdx.x % 4) continue;
    out[threadIdx.x] += __all(1) - 1;
  }
}

__global__ void lanes_join_after_a_loop(int* out) {
  __syncthreads();
  int x = 0;
  for (int i = 0; i < threadIdx.x % 4; i++) x += __any(1);
  out[threadIdx.x] = warp_sum(x);
}

__global__ void lanes_join_after_an_argument(int* out) { out[threadIdx.x] = warp_sum(threadIdx.x % 2 ? __any(1) : 0); }

__global__ void halves_exchange_apart(int* out) {
  unsigned mask = threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000;
  int x = 1;
  if (mask == 0xffff) x = __shfl_sync(mask, x, 3);
  for (int offset = 8; offset; offset /= 2) x += __shfl_xor_sync(mask, x, offset);
  out[threadIdx.x] = __shfl_xor_sync(~0u, x, 16) + x;
}

__device__ void reduce_warp(volatile int* s, int t) {
  s[t] += s[t + 32];
  s[t] += s[t + 16];
  for (int offset = 8; offset; offset /= 2) s[t] += s[t + offset];
}

__global__ void volatile_reduction(int* out) {
  __shared__ int s[64];
  s[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x < 32) reduce_warp(s, threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = s[0];
}

__global__ void volatile_scan(int* out) {
  volatile __shared__ int s[64];
  int t = threadIdx.x, lane = t % 32;
  s[t] = 1;
  if (lane >= 1) s[t] = s[t - 1] + s[t];
  if (lane >= 2) s[t] += s[t - 2];
  for (int offset = 4; offset < 32; offset *= 2)
    if (lane >= offset) s[t] += s[t - offset];
  out[t] = s[t] - lane;
}

typedef volatile int Live;
struct Cell { int value; };

// Each step doubles every element, if the lanes all read before any of them writes.
__global__ void volatile_in_every_form(int* out) {
  __shared__ int s[64];
  const int t = threadIdx.x, other = t ^ 1;
  s[t] = 1;
  __syncthreads();
  volatile int* const __restrict__ qualified = s;
  volatile int* own = s + t;
  volatile Cell* cells = (volatile Cell*)s;
  auto deduced = reinterpret_cast<volatile int*>(s);
  Live* alias = s;
  int last;
  qualified[t] += qualified[other];
  *own += own[other - t];
  cells[t].value += cells[other].value;
  deduced[t] += deduced[other];
  alias[t] += alias[other];
  ((volatile int*)s)[t] += ((volatile int*)s)[other];
  last = alias[t] = alias[t] + alias[other];
  out[t] = last;
}

__global__ void fence_between_lanes(int* out) {
  __shared__ int s[64];
  s[threadIdx.x] = 100 + threadIdx.x;
  __threadfence_block();
  out[threadIdx.x] = s[threadIdx.x ^ 1] - (threadIdx.x ^ 1);
}

inline __forceinline__ __device__ int first_twice(int* __restrict__ s, int t) {
  if (t == 0) s[0] = 1;
  __syncthreads();
  const int before = s[0];
  __syncthreads();
  if (t == 5) s[0] = 2;
  __syncthreads();
  return before * 10 + s[0];
}

__global__ void restricted_memory_changes_at_a_barrier(int* out) {
  __shared__ int s[1];
  out[threadIdx.x] = first_twice(s, threadIdx.x);
}

// The bounds on these loops only keep a broken device from hanging the test.
__global__ void waits_for_a_later_thread(int* out) {
  __shared__ volatile int flag;
  __shared__ int count;
  if (threadIdx.x == 0) flag = count = 0;
  __syncthreads();
  if (threadIdx.x == 63) flag = 5;
  int passes = 0, seen;
  while (!flag && ++passes < 1000000);
  int result = flag;
  atomicAdd(&count, 1);
  do seen = atomicAdd(&count, 0);
  while (seen < 64 && ++passes < 2000000);
  out[threadIdx.x] = result + seen;
}

__global__ void lanes_join_in_a_lambda(int* out) {
  auto sum = [](int x) { for (int offset = 16; offset; offset /= 2) x += __shfl_xor(x, offset); return x; };
  int x = 1;
  if (threadIdx.x % 32 < 16) x += __shfl_xor(x, 1);
  out[threadIdx.x] = sum(x);
}

template <class Value> struct Sum {
  __device__ Value operator()(Value x) const { return warp_sum(x); }
  __device__ Value twice(Value x) const { return x + __shfl_xor(x, 2); }
};
template <class Value> struct Box { Value value; __device__ Box(Value value) : value(value) {} };
template <class Function> __device__ int apply(Function function, int x) {
  if (threadIdx.x % 32 < 16) x += function(0) + 1;
  return function(x);
}

__global__ void lanes_join_in_a_functor(int* out) {
  Box<int> warp_sum(1);
  out[threadIdx.x] = apply(Sum<int>{}, warp_sum.value) + (threadIdx.x % 2 ? abs(Sum<int>{}.twice(0)) : 0);
}

__device__ int doubled_in_half(int x) {
  if (threadIdx.x % 32 < 16) x += __shfl_xor(x, 1);
  return x;
}

__global__ void lanes_join_between_calls(int* out) { out[threadIdx.x] = warp_sum(doubled_in_half(1)); }

__device__ int vote() { return __any(1); }

__global__ void lanes_join_after_a_helper_argument(int* out) { out[threadIdx.x] = warp_sum(threadIdx.x % 2 && vote()); }

#define SUM_IN_ONE_WARP                                                  \
  __shared__ int s[16], sum;                                             \
  if (threadIdx.x < 16) s[threadIdx.x] = sum = 0;                        \
  __syncthreads();                                                       \
  if (threadIdx.x < 16) s[threadIdx.x] = threadIdx.x + 1;                \
  if (threadIdx.x == 0) for (int i = 0; i < 16; i++) sum += s[i];        \
  __syncthreads();

__global__ void stores_with_no_syncwarp(int* out) { SUM_IN_ONE_WARP out[threadIdx.x] = sum; }

__device__ int sum_in_one_warp() { SUM_IN_ONE_WARP return sum; }
__global__ void stores_with_no_syncwarp_in_a_helper(int* out) { out[threadIdx.x] = sum_in_one_warp(); }

constexpr int Patience = 1 << 20;

__global__ void lock_with_a_flag(int* out) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  bool done = false;
  for (int tries = 0; !done && tries < Patience; tries++) {
    if (atomicCAS(&lock, 0, 1) != 0) continue;
    const int old = total;
    __threadfence_block();
    total = old + 1;
    atomicExch(&lock, 0);
    done = true;
  }
  __syncthreads();
  out[threadIdx.x] = total;
}

__global__ void lock_across_statements(int* out) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  for (int tries = 0; atomicCAS(&lock, 0, 1) != 0 && tries < Patience; tries++);
  int old = total;
  total = old + 1;
  atomicExch(&lock, 0);
  __syncthreads();
  out[threadIdx.x] = total;
}

struct Flag {
  int value;
  __device__ explicit operator bool() const { return *(const volatile int*)&value; }
  __device__ int wait() const {
    for (int tries = 0; tries < Patience; tries++)
      if (*this) break;
    return value;
  }
};

template <class Pointer> __device__ int poll(Pointer flag) {
  int tries = 0;
again:
  if (!*flag && ++tries < Patience) goto again;
  return *flag;
}

// The first threads wait for flags that the last one sets.
__global__ void waits_in_every_form(int* out) {
  __shared__ Flag flags[4];
  __shared__ int seen;
  if (threadIdx.x < 4) flags[threadIdx.x].value = seen = 0;
  __syncthreads();
  const int t = threadIdx.x;
  if (t == 0) atomicOr(&seen, flags[0].wait());
  if (t == 1) atomicOr(&seen, poll((volatile int*)&flags[1].value));
  if (t == 2) atomicOr(&seen, [&] { int tries = 0; while (!flags[2] && ++tries < Patience); return flags[2].value; }());
  if (t == 3) {
    int value, tries = 0;
    while (true) { value = atomicAdd(&flags[3].value, 0); if (value || ++tries == Patience) break; }
    atomicOr(&seen, value);
  }
  if (t == 63) for (int i = 0; i < 4; i++) atomicExch(&flags[i].value, 1 << i);
  __syncthreads();
  out[t] = seen;
}

// For blocks of any shape. Each thread must run once.
__global__ void only_some_warps_wait(int* out) {
  const int rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (rank / 32 % 3 != 2 && rank % 32 > 2) __syncwarp(~7u);
  out[rank]++;
}
