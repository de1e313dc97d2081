// What the instrumented copy of a source calls before each access. The hooks only test an address against
// the ranges that they know, and log the access. For all else they pause the block and return to the driver.
//
// This file is added to that copy after preprocessing, so it has no directive. UNINSTRUMENTED is
// replaced then, by the attributes that keep a function from calling the hooks itself.
// internal/device/cpu/tracer.go and internal/device/cpu/race/event.go mirror its types.

namespace __hiploader {

constexpr int acquire_release = 4, sequential = 5;  // memory orders

enum class Op : unsigned char {
  read, write, volatile_read, volatile_write,
  atomic_load, atomic_store, atomic_update, atomic_swap,
  fence, gate,
  after_exchange, after_barrier, after_turn,
  misaligned,
};

struct Event {
  unsigned long address;
  unsigned long value;  // before the access; or the lanes of an exchange
  unsigned site;        // the low half of the hook's return address
  unsigned bytes;
  unsigned short thread;
  Op op;
  bool changed;
};

// Which accesses to a range are logged. The runtime's own threads meet through volatile variables.
enum class Watch : unsigned long { none, gates, all };

struct Range {
  unsigned long start, bytes[2];  // that may be read, and written
  Watch watch;
};

enum class Stage : unsigned { locate, start, ended, log_full, bad_access };

struct Trace : Worker {
  static constexpr unsigned range_count = 64, capacity = 2048;

  Stage stage;
  uint3 block_index;
  const void* anchor;  // from which the driver finds the thread-local variables
  Context paused;
  Event bad;
  unsigned logged, unsettled;  // the second counts up to a write that may not have been made yet, or is 0
  unsigned short rank;
  bool logging;
  unsigned char hints[1024];  // by site, the range of its last access
  Range ranges[range_count];
  Event log[capacity + 1];
};

// It lies below a worker's stacks, at a multiple of 1 GiB. Rounding the stack pointer down is far quicker than finding a thread-local variable.
struct StackHeader {
  unsigned long unwatched[2][2];  // the start and size of ranges whose plain accesses the stubs let pass
  Trace* trace;
};

[[gnu::noinline, UNINSTRUMENTED]] inline void pause(Trace& t, Stage stage) {
  t.stage = stage;
  switch_context(&t.paused, &scheduler->caller);
}

// The bytes themselves, if there are up to 8. Otherwise a hash, whose low half is the first word if all are alike.
[[gnu::noinline, UNINSTRUMENTED]] inline unsigned long digest(unsigned long address, unsigned long bytes) {
  if (bytes == 4) return *(const volatile unsigned*)address;
  if (bytes == 8) return *(const volatile unsigned long*)address;
  if (bytes == 2) return *(const volatile unsigned short*)address;
  const volatile unsigned char* const at = (const volatile unsigned char*)address;
  unsigned long value = 0;
  for (unsigned long i = 0; i < bytes; ++i) value = i < 4 ? value | (unsigned long)at[i] << 8 * i : value + ((value >> 32) * 256 + at[i] << 32);
  return value;
}

// Notes whether the latest write, which has been made by now, has changed anything.
[[UNINSTRUMENTED]] inline void settle(Trace& t) {
  Event& write = t.log[t.unsettled - 1];
  write.changed = (write.bytes == 4 ? *(const volatile unsigned*)write.address : digest(write.address, write.bytes)) != write.value;
  t.unsettled = 0;
}

// Returns an event to fill in. g++ calls both hooks of a struct's copy before it makes either access,
// so only an event that is no read shows that an earlier write has been made.
[[gnu::noinline, UNINSTRUMENTED]] inline Event& next_event(Trace& t, Op op) {
  const bool reads = op == Op::read || op == Op::volatile_read;
  if (t.unsettled && (!reads || t.logged > t.unsettled)) settle(t);
  if (t.logged >= Trace::capacity && !t.unsettled) pause(t, Stage::log_full);
  Event& event = t.log[t.logged++];
  event.op = op, event.thread = t.rank;
  return event;
}

// The driver adds the range that holds an address, or else never resumes the block.
[[gnu::noinline, UNINSTRUMENTED]] inline unsigned find_range(Trace& t, unsigned long address, unsigned long bytes, bool writes, Op op, unsigned site) {
  for (;; pause(t, Stage::bad_access)) {
    for (unsigned i = 0; i < Trace::range_count && t.ranges[i].start; ++i) {
      const unsigned long offset = address - t.ranges[i].start, size = t.ranges[i].bytes[writes];
      if (offset < size && bytes <= size - offset && (op != Op::misaligned || t.ranges[i].watch != Watch::all)) return i;
    }
    t.bad.address = address, t.bad.value = bytes, t.bad.site = site, t.bad.op = op;
  }
}

// Returns the access's event, if it is logged.
[[gnu::noinline, UNINSTRUMENTED]] inline Event* check_access(Trace& t, unsigned long address, unsigned long bytes, Op op, const void* caller) {
  const unsigned site = (unsigned long)caller;
  const bool writes = op != Op::read && op != Op::volatile_read && op != Op::atomic_load;
  unsigned char& hint = t.hints[site % sizeof t.hints];
  const unsigned long offset = address - t.ranges[hint].start, size = t.ranges[hint].bytes[writes];
  if (!bytes) return nullptr;
  if (offset >= size || bytes > size - offset) hint = find_range(t, address, bytes, writes, op, site);
  const Watch watch = t.ranges[hint].watch;
  if (watch == Watch::none || !t.logging) return nullptr;
  if (watch == Watch::gates) {
    if (op == Op::volatile_read || op == Op::volatile_write) next_event(t, Op::gate);
    return nullptr;
  }
  Event& event = next_event(t, op);
  event.address = address, event.value = digest(address, bytes), event.site = site, event.bytes = bytes;
  if (op == Op::write || op == Op::volatile_write) t.unsettled = t.logged;
  return &event;
}

// Here memmove and memset are hooks. The compiler would turn these back into them, if it could see that the bytes fit.
extern "C" void* __hiploader_memmove(void*, const void*, unsigned long, unsigned long room) __asm__("__memmove_chk");
extern "C" void* __hiploader_memset(void*, int, unsigned long, unsigned long room) __asm__("__memset_chk");

[[UNINSTRUMENTED]] inline unsigned long opaque(unsigned long value) {
  __asm__("" : "+r"(value));
  return value;
}

// A sanitizer's many entry points jump to these, with the operation and the size in a sixth argument.
// internal/compile/cpu/stubs.go writes them.
extern "C" {

[[gnu::used, UNINSTRUMENTED]] inline void __hiploader_access(unsigned long address, unsigned long bytes, long, long, long, unsigned code) {
  Trace& t = *((StackHeader*)((unsigned long)__builtin_frame_address(0) >> 30 << 30))->trace;
  const void* const caller = __builtin_return_address(0);
  const unsigned op = code & 0xff;
  if (code >> 8) bytes = code >> 8;
  const Range& range = t.ranges[t.hints[(unsigned long)caller % sizeof t.hints]];
  const unsigned long offset = address - range.start, size = range.bytes[op & 1];
  if (offset < size && bytes <= size - offset && op <= unsigned(Op::write)) {
    if (range.watch != Watch::all || !t.logging) return;
    // Most that are logged are of one word. For those, this is check_access with no calls.
    if (const unsigned at = t.logged; bytes == 4 && at < Trace::capacity) {
      if (t.unsettled && (op || at > t.unsettled)) settle(t);
      Event& event = t.log[at];
      event.address = address, event.value = *(const volatile unsigned*)address, event.site = (unsigned long)caller, event.bytes = 4;
      event.thread = t.rank, event.op = Op(op), t.logged = at + 1;
      if (op) t.unsettled = at + 1;
      return;
    }
  }
  check_access(t, address, bytes, Op(op), caller);
}

[[gnu::used, UNINSTRUMENTED]] inline void __hiploader_fence() {
  __atomic_thread_fence(sequential);
  if (trace->logging) next_event(*trace, Op::fence);
}

[[gnu::used, UNINSTRUMENTED]] inline void* __hiploader_copy(void* to, const void* from, unsigned long bytes, long, long, unsigned fills) {
  if (!fills) check_access(*trace, (unsigned long)from, bytes, Op::read, __builtin_return_address(0));
  check_access(*trace, (unsigned long)to, bytes, Op::write, __builtin_return_address(0));
  return fills ? __hiploader_memset(to, (long)from, bytes, opaque(bytes)) : __hiploader_memmove(to, from, bytes, opaque(bytes));
}

[[gnu::used, UNINSTRUMENTED]] inline unsigned long __hiploader_atomic(void* address, unsigned long x, unsigned long y, long, long, unsigned code) {
  enum { load, store, exchange, add, subtract, bit_and, bit_or, bit_xor, nand, swap_value, swap_in_place };
  const unsigned bytes = code >> 8, kind = code & 0xff;
  const unsigned long mask = ~0ul >> (64 - 8 * bytes), expected = kind == swap_in_place ? digest(x, bytes) : x & mask;
  const Op op = kind == load ? Op::atomic_load : kind == store ? Op::atomic_store : kind == exchange || kind > nand ? Op::atomic_swap : Op::atomic_update;
  if ((unsigned long)address % bytes) find_range(*trace, (unsigned long)address, bytes, false, Op::misaligned, (unsigned long)__builtin_return_address(0));
  Event* const event = check_access(*trace, (unsigned long)address, bytes, op, __builtin_return_address(0));
  unsigned long old, made;
  do {
    old = digest((unsigned long)address, bytes);
    made = mask & (kind == load ? old : kind <= exchange ? x : kind == add ? old + x : kind == subtract ? old - x : kind == bit_and ? old & x
                   : kind == bit_or ? old | x : kind == bit_xor ? old ^ x : kind == nand ? ~(old & x) : old == expected ? y : old);
    __atomic_thread_fence(acquire_release);
  } while (made != old && !(bytes == 4   ? __sync_bool_compare_and_swap((unsigned*)address, old, made)
                            : bytes == 8 ? __sync_bool_compare_and_swap((unsigned long*)address, old, made)
                            : bytes == 2 ? __sync_bool_compare_and_swap((unsigned short*)address, old, made)
                                         : __sync_bool_compare_and_swap((unsigned char*)address, old, made)));
  if (event) event->changed = made != old;
  if (kind != swap_in_place) return old;
  __hiploader_memmove((void*)x, &old, bytes, opaque(bytes));
  return old == expected;
}

struct TypeMismatch {
  const char* file;
  unsigned line, column;
  const void* type;
  unsigned char log_alignment;
};

// A GPU's widest access needs 16 bytes' alignment.
[[gnu::used, UNINSTRUMENTED]] inline void __hiploader_misaligned(const TypeMismatch* mismatch, unsigned long address) {
  const unsigned bytes = mismatch->log_alignment < 4 ? 1 << mismatch->log_alignment : 16;
  if (address % bytes) find_range(*trace, address, bytes, false, Op::misaligned, (unsigned long)__builtin_return_address(0));
}

// clang++ does not check the copy of a struct, so internal/compile/cpu/copies.go adds calls of the second.
[[gnu::noinline, UNINSTRUMENTED]] inline void __hiploader_misaligned_copy(unsigned long address, unsigned long bytes) {
  find_range(*trace, address, bytes, false, Op::misaligned, (unsigned long)__builtin_return_address(0));
}

[[gnu::used, gnu::always_inline]] inline void __hiploader_check_copy(unsigned long address, unsigned long bytes) {
  if (address & (bytes - 1)) __hiploader_misaligned_copy(address, bytes);
}

}

[[gnu::used, gnu::noinline, UNINSTRUMENTED]] inline void trace_thread(unsigned rank, unsigned x, unsigned y, unsigned z) {
  threadIdx.x = x, threadIdx.y = y, threadIdx.z = z;
  Trace& t = *trace;
  if (t.rank = rank; t.unsettled) settle(t);
}

[[gnu::noinline, UNINSTRUMENTED]] inline void trace_resumed(Fiber* self) {
  trace->rank = self - scheduler->fibers;
  if (trace->logging && self->wait != Wait::ended) next_event(*trace, Op(int(Op::after_exchange) + int(self->wait))).value = self->met;
}

[[UNINSTRUMENTED]] inline void run_traced_block(Context*, Context*) {
  const Launch& launch = *scheduler->launch;
  gridDim.x = launch.grid.x, gridDim.y = launch.grid.y, gridDim.z = launch.grid.z;
  blockDim.x = launch.block.x, blockDim.y = launch.block.y, blockDim.z = launch.block.z;
  blockIdx.x = trace->block_index.x, blockIdx.y = trace->block_index.y, blockIdx.z = trace->block_index.z;
  char* const args = (char*)__builtin_alloca_with_align(launch.arg_bytes + 1, 8 * 256);
  __hiploader_memmove(args, launch.args, launch.arg_bytes, opaque(launch.arg_bytes));
  launch.kernel->invoke((const char*)launch.kernel + launch.kernel->function_offset, args);
  if (trace->unsettled) settle(*trace);
  if (launch.cooperative) __atomic_add_fetch(&scheduler->launch->grid_left, 1, acquire_release);
  leave_for_context(&scheduler->caller);
}

// The driver's way in: it starts one block, or resumes it. A block stays on one thread of the operating system.
[[gnu::used, UNINSTRUMENTED]] inline void run_traced(Launch* launch, Worker* worker) {
  Trace& t = *(trace = static_cast<Trace*>(worker));
  t.anchor = &trace;
  if (t.stage == Stage::locate) return;
  Scheduler* const s = scheduler = (Scheduler*)((unsigned long)(worker->loop_stack_end - sizeof(Scheduler)) & -64ul);
  if (t.stage == Stage::start) {
    s->launch = launch, s->worker = worker;
    running = nullptr, place_in_loop = nullptr;
    __hiploader_memset((char*)s - 32, 0, 32, opaque(32));
    t.paused = new_context((char*)s, run_traced_block);
  }
  t.stage = Stage::ended;
  switch_context(&s->caller, &t.paused);
  scheduler = nullptr;
  if (t.stage != Stage::log_full) libc::__hiploader_fflush(libc::__hiploader_stdout);
}

}  // namespace __hiploader
