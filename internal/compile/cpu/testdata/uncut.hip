// Kernels that tempt a wrong cut, or wait where no cut can be made. They follow those of cut.hip, in one source.

__device__ int rotate(int value) {
  __shared__ int s[64];
  s[RANK] = value;
  __syncthreads();
  value = s[(RANK + 1) % 64];
  __syncthreads();
  return value;
}

__global__ void waits_inside_regions(int* out, int n) {
  int value = rotate(RANK * n);
  __syncthreads();
  for (int i = 0; i < 2; i++) {
    value += __shfl_xor_sync(~0u, value, 1 << i) + __syncthreads_count(value % 2);
    __syncthreads();
    value = rotate(value);
  }
  SLOT = value;
}

__global__ void condition_differs_by_thread(int* out, int n) {
  __shared__ int s[64];
  for (int i = RANK; i < 64 * n; i += 64) {
    s[RANK] = i;
    __syncthreads();
    SLOT += s[63 - RANK];
    __syncthreads();
  }
}

__global__ void shadows(int* out, int n) {
  int t = RANK, u = t + n;
  {
    int t = 100, n = 7;
    __syncthreads();
    SLOT = t + u + n;
  }
}

enum { Scale = 2 };
__global__ void shadows_a_constant(int* out, int) {
  int u = RANK * Scale;
  constexpr int Scale = 9;
  __syncthreads();
  SLOT = u + Scale;
}

__global__ void captures(int* out, int n) {
  int total = 0;
  auto add = [&](int x) { total += x; };
  int& alias = total;
  add(RANK);
  __syncthreads();
  add(n);
  alias *= 2;
  __syncthreads();
  SLOT = total;
}

__global__ void jumps(int* out, int n) {
again:
  SLOT += RANK;
  __syncthreads();
  if (--n) goto again;
}

struct Doubles {
  int* target;
  __device__ ~Doubles() { *target *= 2; }
};

__global__ void destructor(int* out, int n) {
  Doubles at_the_end{&SLOT};
  __syncthreads();
  SLOT = RANK + n;
}
