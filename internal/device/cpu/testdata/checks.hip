// Each kernel is launched with two buffers of 1,024 ints: out, which is zero, and in, which counts from 0. It also
// has 256 bytes of dynamic shared memory. The comment before it gives its blocks and threads, and a pattern for its
// fault or its notes. In that, @N is the Nth line after the comment.
#include <hip/hip_cooperative_groups.h>
namespace cg = cooperative_groups;
#define KERNEL(name) extern "C" __global__ void name(int* out, int* in)
#define T int(threadIdx.x)

// 4x256: out-of-bounds: .*read of .*1 past its 1,024 ints, at @1, block 3, thread 255
KERNEL(one_past) { int i = blockIdx.x * 256 + T; out[i] = in[i + 1]; }
// 1x1: out-of-bounds: .*write .*@1
KERNEL(one_byte_before) { ((char*)out)[in[0] - 1] = 1; }
// 1x1: out-of-bounds: .*write of .*2,000,000,000 before .*@1
KERNEL(gigabytes_before) { out[in[0] - 2000000000] = 1; }
// 1x1: out-of-bounds: .*atomic update .*@1
KERNEL(atomic_past) { atomicAdd((float*)out + 1024, 1.0f); }
// 1x1: out-of-bounds: .*null pointer, at @1
KERNEL(null) { out[0] = *(int*)(long)in[0]; }
// 1x1: out-of-bounds: .*@1
KERNEL(copy_past) { memcpy(out + 1000, in, 4 * in[25]); }
struct Big { int values[12]; };
// 1x86: out-of-bounds: .*@1, block 0, thread 85
KERNEL(struct_past) { ((Big*)out)[T] = *(Big*)in; }
// 1x1: device-error: .*misaligned .*16, at @1
KERNEL(misaligned) { out[0] = ((float4*)(in + in[2]))->x; }
// 1x1: device-error: .*misaligned .*16, at @1
KERNEL(misaligned_load) { float4 v = *(float4*)(in + in[2]); out[0] = v.x + v.y + v.z + v.w; }
// 1x1: device-error: .*misaligned .*8, at @1
KERNEL(misaligned_store) { *(int2*)(out + in[1]) = make_int2(in[2], in[3]); }
// 2x4: device-assert: .*`T < 3` failed, at @1, block 0, thread 3
KERNEL(assertion) { assert(T < 3); }
// 1x1: device-error: .*trap, at @1
KERNEL(trap) { __trap(); }

__device__ int table[8] = {1, 2, 3};
// 1x9: out-of-bounds: .*table\[8\].*@1
KERNEL(variable_past) { out[T] = table[T]; }
// 1x65: out-of-bounds: .*write of first\[64\].*shared memory, at @3
KERNEL(shared_past) {
  __shared__ int first[64], second[64];
  first[T] = second[T % 64] = 1;
}
// 1x64: out-of-bounds: .*read of own\[-1\].*shared memory, at @2
KERNEL(shared_before) { __shared__ int own[64]; own[T] = T; __syncthreads();
  out[T] = own[T - 1]; }
// 1x65: out-of-bounds: .*256 bytes in shared memory, at @1, block 0, thread 64
KERNEL(dynamic_past) { extern __shared__ int s[]; s[T] = T; }

// 1x64: race: .*write of s\[32\].*@2.*read at @3.*__syncthreads
KERNEL(no_barrier) { __shared__ int s[64];
  s[T] = T;
  out[T] = s[(T + 32) % 64]; }
// 1x64: race: .*read .*@4.*write at @2
KERNEL(no_second_barrier) { __shared__ int s[64]; for (int i = 0; i < in[3]; i++) {
  s[T] = 1;
  __syncthreads();
  out[T] += s[(T + 32) % 64]; } }
// 1x64: race: .*@2.*@3
KERNEL(fence_for_barrier) { __shared__ int s[64];
  s[T] = T; __threadfence_block();
  out[T] = s[(T + 32) % 64]; }
// 1x64: race: .*@2.*@3
KERNEL(total_read_early) { __shared__ int total; if (T == 0) total = 0; __syncthreads();
  atomicAdd(&total, 1);
  if (T == 0) out[0] = total; }
// 1x64: race: .*@1.*@1.*atomicAdd
KERNEL(lost_update) { out[in[T] % 4]++; }
// 2x1: race: .*block 1, .*block 0, .*atomicAdd
KERNEL(lost_between_blocks) { *out += in[5]; }
// 1x32: race: .*shared memory.*atomicAdd
KERNEL(lost_in_shared) { __shared__ int n; if (T == 0) n = 0; __syncthreads(); n += in[T] + 1; __syncthreads(); *out = n; }
__device__ void fold(int* s, int t, int from) { for (int k = from; k; k /= 2) if (t < k) s[t] += s[t + k]; }
// 1x32: race: .*__syncwarp
KERNEL(counts_on_step) { __shared__ int s[32]; s[T] = T; __syncthreads(); fold(s, T, in[16]); __syncthreads(); *out = s[0]; }
// 1x32: race: .*write .*@1.*read at @2.*__syncwarp
KERNEL(counts_on_step_in_global) { out[T] = T + 1;
  out[32 + T] = out[T ^ 1]; }

// 1x64: uninitialized-read: .*s\[0\].*@1
KERNEL(unwritten) { __shared__ int s[64]; s[T] += 1; __syncthreads(); out[T] = s[63 - T]; }
// 1x64: possible-race: .*@1
KERNEL(in_place) { in[T + 1] = in[T]; }
// 1x128: possible-race: .*@2.*@2
KERNEL(volatile_for_barrier) { __shared__ volatile int s[128]; s[T] = in[T]; __syncthreads();
  for (int k = 64; k; k /= 2) if (T < k) s[T] += s[T + k];
  if (T == 0) *out = s[0]; }
// 1x64: ^(possible-race: .*\n?)*$
KERNEL(marks_as_visited) { for (int i = 0; i < in[2]; i++) if (!out[in[T] / 2 + i]) out[in[T] / 2 + i] = 1; }
// 1x1: unchecked: .*static variable
KERNEL(static_variable) { static int launches; *out = ++launches; __syncthreads(); }

// 2x64: ^$
KERNEL(equal_values) { __shared__ int n; n = in[7]; out[1 + n] = n; *out = 1; }
// 1x256: ^$
KERNEL(bytes_of_a_word) { __shared__ char s[256]; s[T * 33 % 256] = T; ((char*)in)[T] += 1; __syncthreads(); out[T] = ((int*)s)[T / 4]; }
// 1x64: ^$
KERNEL(warp_barriers) {
  __shared__ int s[64];
  s[T] = T;
  for (int k = 16; k; k /= 2) { __syncwarp(); int x = s[T ^ k]; __syncwarp(); s[T] += x; }
  out[T] = s[T] + __shfl_xor_sync(~0u, s[T], 1);
}
// 1x64: ^$
KERNEL(volatile_warp) {
  __shared__ int s[64];
  s[T] = T;
  __syncthreads();
  volatile int* v = s;
  if (T < 32) { v[T] += v[T + 32]; v[T] += v[T + 16]; v[T] += v[T + 8]; }
  if (T == 0) *out = s[0];
}
// 1x64: ^$
KERNEL(adds_nothing) { __shared__ int s[64]; s[T] = T; __syncthreads(); s[T] += T < 32 ? s[T + 32] : in[0]; __syncthreads(); out[T] = s[T]; }
// 4x64: ^$
KERNEL(global_lock) { while (atomicCAS(out, 0, 1)) {} __threadfence(); out[1]++; __threadfence(); atomicExch(out, 0); }
// 1x64: ^$
KERNEL(shared_lock) {
  __shared__ int lock, n;
  if (T == 0) lock = n = 0;
  __syncthreads();
  while (atomicExch(&lock, 1)) {}
  n++;
  __threadfence_block();
  *(volatile int*)&lock = 0;
  __syncthreads();
  *out = n;
}
// 1x64: ^$
KERNEL(flag) {
  __shared__ int data;
  __shared__ volatile int ready;
  if (T == 0) ready = 0;
  __syncthreads();
  if (T == 40) { data = 5; __threadfence_block(); ready = 1; }
  if (T == 0) { while (!ready) {} __threadfence_block(); *out = data; }
}
// 4x64: ^$
KERNEL(last_block_sums) {
  __shared__ bool last;
  if (T == 0) { out[2 + blockIdx.x] += 1; __threadfence(); last = atomicAdd(out, 1) == 3; }
  __syncthreads();
  if (last && T < 4) out[2 + T] *= 2;
}
// 1x128: ^$
KERNEL(tests_before_atomics) {
  __shared__ int most, sum;
  if (T == 0) most = sum = 0;
  __syncthreads();
  if (in[T] % 50 > most) atomicMax(&most, in[T] % 50);
  for (int old = sum, seen; (seen = atomicCAS(&sum, old, old + T)) != old;) old = seen;
  __syncthreads();
  *out = most + sum;
}
// 1x128: ^$
KERNEL(wide_tiles) {
  __shared__ int s[128];
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  s[T] = T;
  tile.sync();
  out[T] = s[T ^ 32] + tile.shfl(T, 3);
}
__constant__ float weights[4] = {1, 2, 3, 4};
__device__ const char* const words[] = {"one", "two"};
__device__ int next() { static int count; return atomicAdd(&count, 1); }
// 2x4: ^$
KERNEL(other_memory) {
  float local[8] = {};
  local[in[T]] = weights[T] + table[T] + words[T % 2][T % 3] + "literal"[T] + next();
  out[blockIdx.x * 4 + T] = ((float2*)(local + in[1]))->x;
}
struct Shape { __device__ virtual int area() const = 0; };
struct Square : Shape { int side; __device__ int area() const override { return side * side; } };
__device__ int twice(int x) { return 2 * x; }
__device__ int (*chosen)(int) = twice;
// 2x4: ^$
KERNEL(heap_and_pointers) {
  Square* square = new Square;
  square->side = T;
  Shape* volatile shape = square;
  assert(chosen == twice);
  out[blockIdx.x * 4 + T] = chosen(shape->area());
  delete square;
}
