// What a worker, one thread of the operating system, knows while it runs blocks.
#pragma once
#pragma GCC system_header

#ifndef __HIPLOADER_WARP_SIZE__
#error "code for the CPU device is built by hiploader: use `loader build`"
#endif

#include "vector_members.h"

struct uint3 {
  unsigned x, y, z;
  __HIPLOADER_VECTOR_MEMBERS(uint, unsigned, 3)
};

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

// The optimiser can prove that no pointer reaches a static variable, so it keeps
// these in registers and vectorises across threads. Several sources must share them.
// Those that the runtime uses must be listed in separate.h.
#ifdef __HIPLOADER_SEVERAL_SOURCES__
#define __HIPLOADER_STATE inline thread_local __attribute__((visibility("hidden")))
#else
#define __HIPLOADER_STATE static thread_local __attribute__((unused))
#endif

// Checked mode's hooks need not see the scheduler's own accesses.
#define __HIPLOADER_UNCHECKED __attribute__((no_sanitize("thread", "alignment")))

// A function of the runtime, which may be an object file of its own: see internal/compile/cpu/runtime.go.
// Other threads of the block run inside such a call: it may change any memory.
#ifdef __clang__
#define __HIPLOADER_OPAQUE inline __attribute__((noinline)) __HIPLOADER_UNCHECKED
#else
#define __HIPLOADER_OPAQUE inline __attribute__((noipa)) __HIPLOADER_UNCHECKED
#endif
#define __HIPLOADER_INLINE inline __attribute__((always_inline))

__HIPLOADER_STATE uint3 threadIdx, blockIdx;
__HIPLOADER_STATE dim3 blockDim, gridDim;
constexpr int warpSize = __HIPLOADER_WARP_SIZE__;

namespace __hiploader {

using LaneMask = unsigned long long;

// internal/device/cpu/abi.go mirrors these constants, Launch, Worker and Failure. Built
// objects depend on them: a change needs a new version of the object format.
constexpr unsigned max_threads = 1024;
constexpr unsigned max_shared_bytes = 64 << 10;
// More than a GPU gives a thread. The odd part spreads stacks over cache sets.
constexpr unsigned long stack_bytes = (580 << 10) + 320;

struct Launch {
  const struct Kernel* kernel;
  const char* args;
  unsigned long arg_bytes;
  unsigned* stop;  // set once the device has faulted or been interrupted
  uint3 grid, block;
  unsigned long blocks, chunk;
  unsigned long next_block;
  unsigned cooperative;
  unsigned grid_arrived, grid_generation, grid_left;
  unsigned shared_bytes;
  unsigned yielded;  // set when a thread has been long in a loop that may be a wait. Older objects leave it alone
};

enum class Failure : unsigned { none, assertion, trap, divergence, misuse };

struct Worker {
  char* loop_stack_end;
  char* fiber_stacks_end;  // of max_threads stacks
  Failure failure;
  uint3 block, thread;
  char detail[1024];
};

__HIPLOADER_STATE struct Scheduler* scheduler;  // null outside a kernel
__HIPLOADER_STATE struct Fiber* running;        // null while threads run in a plain loop

// Checked mode compiles a second copy of the device code, which ends with hooks.h. The rewrite says which this is.
constexpr bool instrumented = __hiploader_instrumented;
__HIPLOADER_STATE struct Trace* trace;
inline void run_traced(Launch*, Worker*);
inline void trace_thread(unsigned rank, unsigned x, unsigned y, unsigned z);  // also sets threadIdx
inline void trace_resumed(Fiber*);
#ifdef __clang__
static_assert(!instrumented || __clang_major__ >= 14, "checks inside kernels need clang++ 14 or later");
#endif

__HIPLOADER_INLINE bool in_kernel() { return scheduler; }

__HIPLOADER_INLINE unsigned thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// Declared under names of our own, since including a C header would slow every compile.
namespace libc {
extern "C" long __hiploader_syscall(long, ...) __asm__("syscall");
extern "C" int __hiploader_fflush(void*) __asm__("fflush");
extern "C" void* __hiploader_stdout __asm__("stdout");
}  // namespace libc

}  // namespace __hiploader
