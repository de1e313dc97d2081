// What a rewritten kernel is made of. `__global__ void k(int* p) { BODY }` becomes
// a function that runs one block, with a record that tells the driver how to call it:
//
//   void k(int* p) {
//     static const auto __hiploader_kernel = Signature<void(decltype(p))>::describe("how it runs");
//     if (!in_kernel()) return launch_pending(__hiploader_kernel.kernel, p);
//     each_thread([=](unsigned rank) mutable { BODY });
//   }
#pragma once
#pragma GCC system_header

#include "fibers.h"

namespace __hiploader {

// internal/compile/cpu/manifest.go reads Kernel and Parameter, and fills in function_offset.
struct Kernel {
  void (*run)(Launch*, Worker*);
  void (*invoke)(const void* function, const char* args);
  long function_offset;  // from this record
  const char* execution;  // how it runs, in words
  unsigned launch_bound, parameter_count;

  const void* function() const { return (const char*)this + *(const volatile long*)&function_offset; }
};

struct Parameter {
  unsigned offset, size, element_size;
};

// Host code is compiled with no fused multiply-adds. What g++ inlines into a function with this has them.
// Before version 12 it would also reset the function's other options.
#if defined(__HIPLOADER_FUSE_DEVICE_CODE__) && !defined(__clang__) && __GNUC__ >= 12
#define __HIPLOADER_FUSED __attribute__((optimize("fp-contract=fast")))
#else
#define __HIPLOADER_FUSED
#endif

// A body that the threads of each row from a limit on need not run.
template <class Body>
struct Narrowed : Body {
  unsigned limit;
};

template <class Body>
__HIPLOADER_INLINE unsigned end_of_row(const Body&, unsigned end) {
  return end;
}
template <class Body>
__HIPLOADER_INLINE unsigned end_of_row(const Narrowed<Body>& body, unsigned end) {
  return body.limit < end ? body.limit : end;
}

// How many values of threadIdx.x are less than bound, once they have that type.
template <class Column, class Bound>
__HIPLOADER_INLINE unsigned columns_below(Bound bound) {
  if (!(Column(0) < bound)) return 0;
  if (Column(max_threads) < bound) return max_threads;
  return unsigned(bound) + (Column(bound) < bound);
}

// Runs the thread at threadIdx on a fiber, and otherwise the box of threads from there on, until one waits.
template <class Body, bool... Flags>
__HIPLOADER_FUSED __attribute__((noinline)) void run_threads(const void* erased) {
  const Body body = *(const Body*)erased;
  const bool alone = running;
  const unsigned width = (Flags || ...) ? blockDim.x * scheduler->joined : blockDim.x, height = blockDim.y;
  const uint3 first = {threadIdx.x, threadIdx.y, threadIdx.z};
  uint3 end = alone ? uint3{first.x + 1, first.y + 1, first.z + 1} : uint3{width, height, blockDim.z};
  end.x = end_of_row(body, end.x);
  if (first.x >= max_threads || end.x > max_threads) __builtin_unreachable();
  for (unsigned z = first.z; z < end.z; ++z) {
    for (unsigned y = first.y; y < end.y; ++y) {
      const unsigned long row = (z * height + y) * width;
      for (int x = first.x; x < (int)end.x; ++x) {
        if constexpr (instrumented) trace_thread(row + x, x, y, z);
        else threadIdx.x = x, threadIdx.y = y, threadIdx.z = z;
        Body own = body;
        own(row + x, Flags...);
        if (bool(running) != alone) return;  // folds away unless the body can wait
      }
    }
  }
}

__HIPLOADER_OPAQUE void run_block(void (*loop)(const void*), const void* body, bool all_must_meet) {
  Scheduler& s = *scheduler;
  s.loop = loop;
  s.body = body;
  s.all_must_meet = all_must_meet;
  threadIdx = {0, 0, 0};
  do loop(body);
  while (running && s.finish(s));
}

template <class Body>
__HIPLOADER_INLINE void each_thread(const Body& body, bool all_must_meet = false) {
  run_block(run_threads<Body>, &body, all_must_meet);
}

template <class Body>
__HIPLOADER_INLINE void each_thread(const Body& body, bool all_must_meet, unsigned limit) {
  each_thread(Narrowed<Body>{body, limit}, all_must_meet);
}

// Body is told whether the whole block is inside the range that it checks for. If it cannot tell
// the difference, such blocks that lie side by side run as one: long rows vectorise better.
template <bool Join, class Inside, class Body>
__HIPLOADER_INLINE void each_thread_guarded(const Inside& inside, const Body& body) {
  const unsigned x = blockIdx.x, y = blockIdx.y, z = blockIdx.z;
  Scheduler& s = *scheduler;
  unsigned count = 0;
#pragma GCC unroll 1
  while (inside({x + count, y, z}) && ++count <= s.blocks_left && Join && x + count < gridDim.x && (count + 1) * blockDim.x <= max_threads) {
  }
  s.joined = count;
  run_block(count ? run_threads<Body, true> : run_threads<Body, false>, &body, false);
  if (Join && count) blockIdx.x += count - 1, s.blocks_left -= count - 1;
}

__HIPLOADER_INLINE bool indexes_fit(unsigned block, unsigned size) { return (block + 1ul) * size <= __INT_MAX__; }

// A launch that asks for no dynamic shared memory must leave this mark at its start.
constexpr unsigned long unused_shared_mark = 0x7fc5a3d17fc5a3d1;
__HIPLOADER_STATE unsigned long* dynamic_shared;  // null until this worker first needs it

// Takes blocks in order, a chunk at a time: a block may wait for an earlier one.
inline __HIPLOADER_ENTRY void run_blocks(Context*, Context*) {
  Launch& launch = *scheduler->launch;
  const uint3 grid = launch.grid;
  gridDim = grid;
  blockDim = launch.block;
  char* args = (char*)__builtin_alloca_with_align(launch.arg_bytes + 1, 8 * 256);
  __builtin_memcpy(args, launch.args, launch.arg_bytes);
  const auto invoke = launch.kernel->invoke;
  const void* function = launch.kernel->function();
  const unsigned long blocks = launch.blocks, chunk = launch.chunk;
  unsigned* stop = launch.stop;
  unsigned long& left = scheduler->blocks_left;
  const bool no_shared = !launch.shared_bytes;
  if (no_shared && dynamic_shared) *dynamic_shared = unused_shared_mark;

  do {
    const unsigned long block = __atomic_fetch_add(&launch.next_block, chunk, __ATOMIC_RELAXED);
    if (block >= blocks) break;
    const unsigned long end = block + chunk < blocks ? block + chunk : blocks, row = block / grid.x;
    blockIdx = {unsigned(block % grid.x), unsigned(row % grid.y), unsigned(row / grid.y)};
    for (left = end - block; left-- && !__atomic_load_n(stop, __ATOMIC_RELAXED);) {
      invoke(function, args);
      if (no_shared && dynamic_shared && *dynamic_shared != unused_shared_mark)
        fail(Failure::misuse, "%s", "the block wrote to extern __shared__ memory, but the launch asked for 0 bytes of it");
      if (++blockIdx.x < grid.x) continue;
      blockIdx.x = 0;
      if (++blockIdx.y == grid.y) blockIdx = {0, 0, blockIdx.z + 1};
    }
  } while (!launch.cooperative && !__atomic_load_n(stop, __ATOMIC_RELAXED));

  if (launch.cooperative) __atomic_add_fetch(&launch.grid_left, 1, __ATOMIC_RELEASE);
  leave_for_context(&scheduler->caller);
}

// The driver's way in. Each worker of a launch calls it once.
__HIPLOADER_OPAQUE void run_kernel(Launch* launch, Worker* worker) {
  Scheduler* s = (Scheduler*)((unsigned long)(worker->loop_stack_end - sizeof(Scheduler)) & -64ul);
  s->launch = launch;
  s->worker = worker;
  scheduler = s;
  running = nullptr;
  __builtin_memset((char*)s - 32, 0, 32);
  Context start = new_context((char*)s, run_blocks);
  switch_context(&s->caller, &start);
  scheduler = nullptr;
  place_in_loop = nullptr;
  libc::__hiploader_fflush(libc::__hiploader_stdout);
}

template <class _Type, class = void>
constexpr unsigned element_size = 0;
template <class _Type>
constexpr unsigned element_size<_Type*, decltype(void(new char[sizeof(_Type[1])]))> = sizeof(_Type);

// Passing a type through a function's parameter list drops const and __restrict__.
template <class Function>
struct Signature;

template <class... Types>
struct Signature<void(Types...)> {
  static constexpr unsigned count = sizeof...(Types);

  struct Record {
    Kernel kernel;
    Parameter parameters[count + 1];
  };

  static constexpr unsigned offset(unsigned index) {
    const unsigned sizes[] = {sizeof(Types)..., 0}, alignments[] = {alignof(Types)..., 1};
    unsigned at = 0;
    for (unsigned i = 0; i < index; ++i) at = (at + sizes[i] + alignments[i + 1] - 1) & -alignments[i + 1];
    return at;
  }

  template <unsigned... Offsets>
  static __HIPLOADER_INLINE void unpack(const void* function, const char* args) {
    if constexpr (sizeof...(Offsets) < count) unpack<Offsets..., offset(sizeof...(Offsets))>(function, args);
    else ((void (*)(Types...))function)(*(Types*)(args + Offsets)...);
  }

  // Its lowered name holds the parameters' types.
  static void invoke(const void* function, const char* args) { unpack<>(function, args); }

  static constexpr Record describe(const char* execution, unsigned launch_bound = 0, unsigned = 0, unsigned = 0) {
    Record record = {{instrumented ? run_traced : run_kernel, invoke, -1, execution, launch_bound, count}, {{0, sizeof(Types), element_size<Types>}...}};
    for (unsigned i = 0; i < count; ++i) record.parameters[i].offset = offset(i);
    return record;
  }
};

// `extern __shared__ Type name[]` becomes a reference to this.
struct DynamicShared {
  static char* bytes() {
    alignas(128) static thread_local char memory[max_shared_bytes];
    if (!instrumented && !dynamic_shared && in_kernel() && !scheduler->launch->shared_bytes) *(unsigned long*)memory = unused_shared_mark;
    dynamic_shared = (unsigned long*)memory;
    return memory;
  }
  template <class _Type>
  operator _Type&() const {
    return *(_Type*)bytes();
  }
};

// Each stands for what it names. Code that is never used may contain it.
void inline_ptx() __attribute__((error("inline PTX is not supported on the CPU device")));
void launch_from_kernel() __attribute__((error("dynamic parallelism is not supported on the CPU device (for host code, use `loader call`)")));

// `k<<<c>>>(args)` becomes `(Configured(LaunchConfig(c)), k(args))`, so that C++
// itself picks the overload, deduces template arguments and converts the rest.
struct PendingLaunch {
  void (*send)(const PendingLaunch*, const void* kernel, void** args);
  const PendingLaunch* outer;
};

__HIPLOADER_STATE const PendingLaunch* pending_launch;

template <class Config>
struct Configured : PendingLaunch {
  Config config;

  explicit Configured(const Config& config) : PendingLaunch{send_with_config, pending_launch}, config(config) {
    pending_launch = this;
  }
  ~Configured() { pending_launch = outer; }

  static void send_with_config(const PendingLaunch* self, const void* kernel, void** args) {
    launch(static_cast<const Configured*>(self)->config, kernel, args);
  }
};

template <class... Types>
__attribute__((noinline)) void launch_pending(const Kernel& kernel, Types... values) {
  if (!pending_launch) {
    __builtin_printf("a __global__ function was called without <<<grid, block>>>\n");
    __builtin_abort();
  }
  void* args[] = {(void*)__builtin_addressof(values)..., nullptr};
  pending_launch->send(pending_launch, kernel.function(), args);
}

}  // namespace __hiploader
