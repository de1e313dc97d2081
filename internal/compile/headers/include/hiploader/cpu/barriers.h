// The ways in which a thread waits for others, or ends the launch.
#pragma once
#pragma GCC system_header

#include "fibers.h"

namespace __hiploader {

[[noreturn]] __HIPLOADER_OPAQUE void fail_at_other_barrier(Site site, Site others) {
  fail(Failure::divergence, "it waits at %s:%d, but other threads of the block wait at %s:%d", site.file, site.line,
       others.file, others.line);
}

__HIPLOADER_OPAQUE void arrive_at_barrier(Scheduler& s, Site site, bool vote, bool whole_grid) {
  Barrier& barrier = s.barrier;
  if (!barrier.arrived++) {
    barrier.site = site;
    barrier.whole_grid = whole_grid;
  } else if (barrier.site.line != site.line || barrier.site.number != site.number || barrier.whole_grid != whole_grid) {
    fail_at_other_barrier(site, barrier.site);
  }
  barrier.votes += vote;
}

__HIPLOADER_INLINE Scheduler& wait_at_barrier(Site site, bool vote, bool whole_grid) {
  Fiber* const self = this_fiber();
  Scheduler& s = *scheduler;
  arrive_at_barrier(s, site, vote, whole_grid);
  suspend(self, Wait::barrier);
  return s;
}

// A barrier that returns how many of the block's live threads voted true.
__HIPLOADER_INLINE int barrier_count(bool vote, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  return wait_at_barrier({file, line}, vote, false).barrier.result;
}

__HIPLOADER_INLINE bool cooperative() { return scheduler->launch->cooperative; }

// Each block of a cooperative launch has a worker of its own, which waits here.
inline void meet_other_blocks(Scheduler& s) {
  constexpr int wait_private = 128, wake_private = 129;
  Launch& launch = *s.launch;
  unsigned* generation = &launch.grid_generation;
  const unsigned entered = __atomic_load_n(generation, __ATOMIC_ACQUIRE);
  if (__atomic_add_fetch(&launch.grid_arrived, 1, __ATOMIC_ACQ_REL) == launch.blocks) {
    __atomic_store_n(&launch.grid_arrived, 0, __ATOMIC_RELAXED);
    __atomic_store_n(generation, entered + 1, __ATOMIC_RELEASE);
    libc::__hiploader_syscall(futex_call, generation, wake_private, __INT_MAX__);
    return;
  }
  for (;;) {
    const unsigned left = __atomic_load_n(&launch.grid_left, __ATOMIC_ACQUIRE);
    if (__atomic_load_n(generation, __ATOMIC_ACQUIRE) != entered) return;
    if (__atomic_load_n(launch.stop, __ATOMIC_ACQUIRE)) fail(Failure::none);
    if (left)
      fail(Failure::divergence, "it waits at the grid barrier at %s:%d, but other blocks have ended",
           s.barrier.site.file, s.barrier.site.line);
    const long ten_milliseconds[] = {0, 10000000};
    libc::__hiploader_syscall(futex_call, generation, wait_private, entered, ten_milliseconds);
  }
}

__HIPLOADER_INLINE void grid_barrier(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (!cooperative()) fail(Failure::misuse, "the grid barrier at %s:%d needs a cooperative launch", file, line);
  scheduler->meet_grid = meet_other_blocks;
  wait_at_barrier({file, line}, false, true);
}

// Lets the block's other threads run.
__HIPLOADER_OPAQUE void yield() {
  if (!in_kernel()) return;
  if (__atomic_load_n(scheduler->launch->stop, __ATOMIC_RELAXED)) fail(Failure::none);
  unsigned* const yielded = &scheduler->launch->yielded;
  if (!__atomic_load_n(yielded, __ATOMIC_RELAXED)) __atomic_store_n(yielded, 1, __ATOMIC_RELAXED);
  suspend(this_fiber(), Wait::turn);
}

// Stands in a loop that may be waiting for another thread of the block.
__HIPLOADER_INLINE constexpr void spin(unsigned& passes) {
  if (__builtin_expect(++passes % 256 == 0, 0) && !__builtin_is_constant_evaluated()) yield();
}

[[noreturn]] inline void assert_fail(const char* expression, const char* file, int line, const char*) {
  fail(Failure::assertion, "assertion `%s` failed at %s:%d", expression, file, line);
}

[[noreturn]] inline void trap(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (!in_kernel()) __builtin_trap();
  fail(Failure::trap, "trap at %s:%d", file, line);
}

}  // namespace __hiploader

__HIPLOADER_INLINE void __syncthreads(const char* file = __builtin_FILE(), int line = __builtin_LINE(), int number = 0) {
  __hiploader::wait_at_barrier({file, line, number}, false, false);
}
