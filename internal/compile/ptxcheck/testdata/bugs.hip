// Each kernel follows a line with its grid, block, dynamic shared bytes and n, and a part of the report that it must give.
// That must name the lines which end in "here". a holds 0 to 1023, and b has 1,024 elements that nothing has written.
#define KERNEL(name) extern "C" __global__ void name(int* a, int* b, int n)
#define T threadIdx.x

// 5 256 0 1025: read of element 1024 of argument 1, 1 past its 1,024
KERNEL(onePast) {
  int i = blockIdx.x * blockDim.x + T;
  if (i < n) b[i % 1024] = a[i]; // here
}
// 1 1 0 -1000000000: before its 1,024
KERNEL(farBefore) {
  b[n] = 1; // here
}
// 1 1 0 2000000000: past its 1,024
KERNEL(farPast) {
  b[n] = 1; // here
}
// 1 1 0 4096: past its 4,096 bytes
KERNEL(oneByte) {
  b[0] = ((short*)a)[1] + ((char*)a)[n + 1]; // here
}
// 1 32 0 1020: read of element 1024 of argument 1
KERNEL(neighbours) {
  int* p = a + n;
  int sum = p[0] + p[1];
  sum += p[4]; // here
  b[T] = sum + p[2];
}
// 1 1 0 0: null pointer
KERNEL(null) {
  *(int*)(long)n = 1; // here
}
// 1 1 0 4096: not in device memory
KERNEL(hostPointer) {
  b[0] = *(int*)(0x555500000000 + n); // here
}
// 1 1 0 1024: atomic update of element 1024 of argument 1
KERNEL(atomicPast) {
  atomicAdd(a + n, 1); // here
}
// 1 1 0 1: misaligned
KERNEL(misaligned) {
  int4 v = *(int4*)(a + n); // here
  b[0] = v.x + v.y + v.z + v.w;
}
// 1 32 0 1024: past its
KERNEL(loadedPointer) {
  int* volatile* table = (int* volatile*)b;
  table[T] = a;
  __syncthreads();
  table[31 - T][n] = 1; // here
}
// 1 1 0 -5: read of element 1024 of argument 1
KERNEL(endlessSearch) {
  int i = 0;
  while (a[i] != n) i = (i + 1) & 2047; // here
  b[0] = i;
}
// 1 128 0 1: write of first[128], 1 past its 128
KERNEL(sharedPast) {
  __shared__ int first[128], second[128];
  second[T] = 1;
  first[T + n] = 2; // here
  __syncthreads();
  b[T] = first[127 - T] + second[127 - T];
}
// 1 128 0 1: read of s[-1], 1 before
KERNEL(sharedBefore) {
  __shared__ int s[128];
  s[T] = 1;
  __syncthreads();
  b[T] = s[(int)T - n]; // here
}
// 1 32 0 1: misaligned
KERNEL(sharedMisaligned) {
  __shared__ __align__(16) int s[64];
  s[T] = s[T + 32] = T;
  __syncthreads();
  int4 v = *(int4*)(s + n); // here
  b[T] = v.x + v.y + v.z + v.w;
}
// 1 32 0 100000: outside every array in shared memory
KERNEL(eitherSharedPast) {
  __shared__ int x[32], y[32];
  x[T] = y[T] = T;
  __syncthreads();
  b[T] = (a[T] % 2 ? x : y)[n]; // here
}
// 1 128 508 0: dynamic array
KERNEL(dynamicPast) {
  extern __shared__ int d[];
  d[T] = 1; // here
  __syncthreads();
  b[T] = d[T / 2];
}
// 1 128 0 0: dynamic array
KERNEL(dynamicForgotten) {
  extern __shared__ int d[];
  d[T] = 1; // here
  __syncthreads();
  b[T] = d[127 - T];
}
__device__ int table[16], other[16];
__constant__ int weights[8];
// 1 1 0 16: write of table[16]
KERNEL(globalPast) {
  table[n] = other[n - 1]; // here
}
// 1 1 0 8: read of weights[8]
KERNEL(constantPast) {
  b[0] = weights[n]; // here
}
// 1 1 0 100000: local memory
KERNEL(localPast) {
  int mine[40];
  for (int i = 0; i < 40; i++) mine[a[i]] = i;
  b[0] = mine[n]; // here
}
// 1 4 0 5: heap memory
KERNEL(heapPast) {
  volatile int* p = (int*)malloc(5 * sizeof(int));
  p[n] = 1; // here
  free((int*)p);
}
// 1 1 0 0: heap memory
KERNEL(heapFreed) {
  volatile int* p = (int*)malloc(64);
  p[0] = 1;
  free((int*)p);
  b[0] = p[n]; // here
}
__device__ __noinline__ int fetch(const int* p, int i) {
  return p[i]; // here
}
// 1 1 0 1024: read of element 1024 of argument 1
KERNEL(inFunction) { b[0] = fetch(a, n) + fetch(a, 1); }

// 4 64 0 40: assertion `T < n` failed
KERNEL(assertion) {
  __shared__ int s[64];
  unsigned t = T;
#undef T
  unsigned T = t;
  assert(T < n); // here
#define T threadIdx.x
  s[T] = 1;
  __syncthreads();
  b[T] = s[63 - T];
}
// 1 64 0 0: assertion
KERNEL(assertionBeforeFlag) {
  if (T == 0) {
    assert(n); // here
    atomicExch(a, 1);
  }
  for (long start = clock64(); T == 32 && !*(volatile int*)a && clock64() - start < 4e9;) {}
}
// 1 32 0 3: trap
KERNEL(trapped) {
  if (T == n) __trap(); // here
}
// 1 32 0 1021: past its 1,024
KERNEL(asyncPast) {
  __shared__ int s[32];
  unsigned to = __cvta_generic_to_shared(s + T);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(a + n + T) : "memory"); // here
  asm volatile("cp.async.wait_all;" ::: "memory");
  b[T] = s[T];
}

// 1 256 0 0: races with
KERNEL(readAfterWrite) {
  __shared__ int s[256];
  s[T] = a[T]; // here
  b[T] = s[255 - T]; // here
}
// 1 256 0 0: races with
KERNEL(fenceForBarrier) {
  __shared__ int s[256];
  s[T] = a[T]; // here
  __threadfence_block();
  b[T] = s[255 - T]; // here
}
// 1 256 0 4: races with
KERNEL(writeAfterRead) {
  __shared__ int s[256];
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; i++) {
    s[T] = a[i * 256 + T]; // here
    __syncthreads();
    sum += s[255 - T]; // here
  }
  b[T] = sum;
}
// 1 64 0 0: races with the write
KERNEL(twoWriters) {
  __shared__ int s;
  if (T % 32 == 0) s = T; // here
  __syncthreads();
  b[T] = s;
}
// 1 256 0 0: races with
KERNEL(clearThenAdd) {
  __shared__ int bins[32];
  if (T < 32) bins[T] = 0; // here
  atomicAdd(&bins[a[T] / 8], 1); // here
  __syncthreads();
  b[T] = bins[T % 32];
}
// 1 256 0 0: races with
KERNEL(addThenRead) {
  __shared__ int total;
  if (T == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, a[T]); // here
  if (T == 0) b[0] = total; // here
}
// 1 64 64 0: races with
KERNEL(dynamicBytes) {
  extern __shared__ char bytes[];
  bytes[T] = T; // here
  b[T] = bytes[63 - T]; // here
}
// 5000 64 0 4321: block 4321
KERNEL(raceInOneBlock) {
  __shared__ int s[64];
  s[T] = a[T]; // here
  if (blockIdx.x != n) __syncthreads();
  if (s[63 - T] < 0) b[0] = 1; // here
}
__device__ __noinline__ int exchange(int* s, int value, bool wait) {
  s[T] = value; // here
  if (wait) __syncthreads();
  return s[63 - T]; // here
}
// 1 64 0 0: races with
KERNEL(raceInFunction) {
  __shared__ int s[64], r[64];
  b[T] = exchange(r, a[T], !n) + exchange(s, a[T], n);
}
__device__ __noinline__ int mirror(int value) {
  __shared__ int s[64];
  s[T] = value; // here
  return s[63 - T]; // here
}
// 1 64 0 0: races with
KERNEL(raceInAFunctionsOwnArray) {
  b[T] = mirror(a[T]);
}

// 1 64 0 0: note: which nothing has written
KERNEL(unwrittenShared) {
  __shared__ int s[64];
  s[T] += a[T]; // here
  __syncthreads();
  b[T] = s[63 - T];
}
// 1 64 0 0: note: which nothing has written
KERNEL(unwrittenGlobal) {
  a[T] = b[T]; // here
}
