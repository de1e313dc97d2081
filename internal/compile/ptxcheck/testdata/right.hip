// Each kernel follows a line with its grid, block, dynamic shared bytes and n. It must give no finding, and leave in b
// what it does without checks. a holds 0 to 1023, and b has 1,024 elements.
#define KERNEL(name) extern "C" __global__ void name(int* a, int* b, int n)
#define T threadIdx.x

// 4 256 0 1024:
KERNEL(stencil) {
  int i = blockIdx.x * blockDim.x + T;
  if (i > 0 && i < n - 1) b[i] = a[i - 1] + a[i] + a[i + 1];
}
// 1 64 0 0:
KERNEL(offsetBetweenBuffers) {
  volatile long distance = b - a;
  a[distance + T] = T;
}
// 1 64 0 1024:
KERNEL(fromTheEnd) { b[T] = (a + n)[-1 - (int)T]; }
// 1 64 0 0:
KERNEL(writeThenRead) {
  b[T] = a[T];
  b[T + 64] = b[T + n] + 1;
}
// 3000 256 0 0:
KERNEL(reduce) {
  __shared__ int s[256];
  s[T] = a[T];
  __syncthreads();
  for (int d = 128; d; d /= 2) {
    if (T < d) s[T] += s[T + d];
    __syncthreads();
  }
  if (!T) b[blockIdx.x % 1024] = s[0];
}
// 1 256 1024 0:
KERNEL(lastWarpUnrolled) {
  extern __shared__ int d[];
  d[T] = a[T];
  __syncthreads();
  for (int step = 128; step > 32; step /= 2) {
    if (T < step) d[T] += d[T + step];
    __syncthreads();
  }
  if (T >= 32) return;
  for (int step = 32; step; step /= 2) {
    int sum = d[T] + d[T + step];
    __syncwarp();
    d[T] = sum;
    __syncwarp();
  }
  if (!T) b[0] = d[0];
}
// 1024 64 0 0:
KERNEL(lanesInStep) {
  __shared__ volatile int s[64];
  s[T] = a[T];
  __syncthreads();
  if (T >= 32) return;
  for (int step = 32; step; step /= 2) s[T] += s[T + step];
  if (!T) b[blockIdx.x] = s[0];
}
// 1 256 0 7:
KERNEL(equalValues) {
  __shared__ int s[2];
  for (int i = 0; i < 4; i++) {
    s[n & 1] = n + i / 2;
    b[T] = s[a[1]];
    __syncthreads();
  }
}
// 1 128 0 0:
KERNEL(bytesOfOneWord) {
  __shared__ char s[128];
  s[T % 32 * 4 + T / 32] = T;
  __syncthreads();
  b[T] = s[T];
}
// 2 256 0 0:
KERNEL(histogram) {
  __shared__ int bins[16];
  if (T < 16) bins[T] = 0;
  __syncthreads();
  atomicAdd(&bins[a[T] % 16], 1);
  __syncthreads();
  if (T < 16) b[T] = bins[T];
}
// 1 256 0 0:
KERNEL(compareAndSwap) {
  __shared__ int most;
  if (!T) most = 0;
  __syncthreads();
  for (int old = most, assumed = -1; old != assumed;) old = atomicCAS(&most, assumed = old, max(old, a[T]));
  __syncthreads();
  b[T] = most;
}
// 1 256 0 0:
KERNEL(lock) {
  __shared__ int held, sum;
  if (!T) held = sum = 0;
  __syncthreads();
  if (T % 32 == 0) {
    for (long start = clock64(); atomicCAS(&held, 0, 1) && clock64() - start < 4e9;) {}
    __threadfence_block();
    sum += a[T];
    __threadfence_block();
    held = 0;
  }
  __syncthreads();
  b[T] = sum;
}
// 1 64 0 0:
KERNEL(flag) {
  __shared__ int data[32];
  __shared__ volatile int ready;
  if (!T) ready = 0;
  __syncthreads();
  if (T < 32) {
    data[T] = a[T];
    __syncwarp();
    __threadfence_block();
    if (!T) ready = 1;
    return;
  }
  for (long start = clock64(); !ready && clock64() - start < 4e9;) {}
  __threadfence_block();
  b[T] = data[T - 32];
}
// 1 128 0 0:
KERNEL(hashTable) {
  __shared__ int keys[128];
  keys[T] = -1;
  __syncthreads();
  int key = a[T] % 50, at = key % 16;
  for (; at < 127; at++) {
    int found = keys[at];
    if (found == -1) found = atomicCAS(&keys[at], -1, key);
    if (found == -1 || found == key) break;
  }
  __syncthreads();
  b[T] = keys[at];
}
// 1 128 0 1000:
KERNEL(countUntil) {
  __shared__ int count;
  if (!T) count = 0;
  __syncthreads();
  while (count < n) atomicAdd(&count, 1);
  __syncthreads();
  b[T] = count >= n;
}
// 1 128 0 0:
KERNEL(namedBarrier) {
  __shared__ int s[64];
  if (T >= 64) return;
  s[T] = a[T];
  asm volatile("bar.sync 1, 64;" ::: "memory");
  b[T] = s[63 - T];
}
// 1 64 0 5:
KERNEL(twoArrays) {
  __shared__ int x[64], y[64];
  int *from = x, *to = y;
  x[T] = a[T];
  for (int i = 0; i < n; i++) {
    __syncthreads();
    to[T] = from[63 - T] + 1;
    int* old = from;
    from = to, to = old;
  }
  b[T] = from[T];
}
__device__ int counts[64];
__device__ const char* words[] = {"first", "second"};
__constant__ int factors[4] = {1, 2, 3, 4};
__device__ __noinline__ int get(const int* p) { return *p; }
__device__ __noinline__ int factorial(int n) { return n > 1 ? n * factorial(n - 1) + get(counts) : 1; }
__device__ __noinline__ void wait() { __syncthreads(); }
// 1 64 0 1:
KERNEL(everySpace) {
  __shared__ int s[64];
  int mine[4] = {1, 2, 3, 4};
  s[T] = T;
  wait();
  b[T] = get(s + 63 - T) + get(mine + T % 4) + get(a + T) + get(counts + T) + get(factors + T % 4) + words[n][T % 6] + factorial(T % 8);
}
struct Shape { __device__ virtual int area(int* s) = 0; };
struct Square : Shape { __device__ int area(int* s) override { return s[0] * s[0]; } };
struct Line : Shape { __device__ int area(int* s) override { return s[1]; } };
// 1 64 0 0:
KERNEL(virtualCalls) {
  Shape* shape = a[T] % 2 ? (Shape*)new Square : new Line;
  b[T] = shape->area(a + T);
  free(shape);
}
// 2 64 0 13:
KERNEL(heap) {
  volatile char* p = (char*)malloc(n + T);
  for (int i = 0; i < n + T; i++) p[i] = i;
  b[T] = p[n + T - 1];
  free((char*)p);
}
// 1 1024 0 3:
KERNEL(manyRegisters) {
  __shared__ int s[1024];
  int v[44], sum = 0;
#pragma unroll
  for (int i = 0; i < 44; i++) v[i] = a[(T * n + i * i) % 1024];
  s[T] = v[0];
  __syncthreads();
#pragma unroll 1
  for (int j = 0; j < n; j++)
#pragma unroll
    for (int i = 0; i < 44; i++) sum += v[i] ^= s[(sum + i) & 1023];
  b[T] = sum;
}
// 1 64 0 1018:
KERNEL(partialCopy) {
  __shared__ int4 s[64];
  int at = n / 4 * 4 + 4 * T, bytes = 4 * max(0, min(4, n + 5 - at));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((unsigned)__cvta_generic_to_shared(s + T)), "l"(a + at), "r"(bytes) : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  b[T] = s[63 - T].x + s[63 - T].w;
}
// 1 32 0 0:
KERNEL(matrixRows) {
  __shared__ __align__(16) int s[32];
  s[T] = a[T];
  __syncwarp();
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(b[T]) : "r"((unsigned)__cvta_generic_to_shared(s + 4 * T)) : "memory");
}
__device__ __noinline__ int mirror(int value) {
  __shared__ int s[64];
  __syncthreads();
  s[T] = value;
  __syncthreads();
  return s[63 - T];
}
// 2 64 0 0:
KERNEL(functionsOwnArray) {
  __shared__ int own[64];
  own[T] = mirror(a[T]);
  b[T] = mirror(T);
  b[T] += own[63 - T];
}
