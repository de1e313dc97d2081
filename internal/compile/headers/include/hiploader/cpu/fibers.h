// A block's threads run one after another in a plain loop until one of them has
// to wait for another. Only then do the rest of them get stacks of their own.
//
// Warps take turns. A turn lasts until none of the warp's lanes can go on.
#pragma once
#pragma GCC system_header

#include "context.h"
#include "place.h"

namespace __hiploader {

struct alignas(64) Fiber {
  Context context;
  Place* place;
  uint3 index;
  int site;       // of the exchange that it waits at; 0 if it named its partners
  LaneMask lane;  // its own bit
  LaneMask mask;  // those partners, and then the lanes that it met
};

struct Warp {
  Fiber* lanes;
  LaneMask live, ready, yielded, exchanging, at_barrier;
  unsigned rounds_waited;
  unsigned long long offered[warpSize], exchanged[warpSize];
};

struct Site {
  const char* file;
  int line;
  int number = 0;  // tells apart the barriers on one line
};

struct Barrier {
  Site site;
  bool whole_grid;
  unsigned arrived, votes, result;
};

struct Scheduler {
  Launch* launch;
  Worker* worker;
  Context caller;

  void (*loop)(const void* body);
  const void* body;
  bool all_must_meet;  // the end of body is a barrier, and no thread returns early

  Fiber *running, *looping;  // looping keeps the stack that the plain loop ran on
  Warp *warp, *warps_end;
  unsigned live;
  Barrier barrier;
  // Set by the first use of each, so that other kernels need not compile them.
  bool (*meet)(Warp&);
  void (*meet_grid)(Scheduler&);
  void (*finish)(Scheduler&);

  Warp warps[max_threads / warpSize];
  Fiber fibers[max_threads];
};

// Abandons the launch. The caller has filled in the worker's detail.
[[noreturn]] __attribute__((cold)) __HIPLOADER_OPAQUE void fail(Failure failure) {
  Worker& worker = *scheduler->worker;
  worker.failure = failure;
  worker.block = {blockIdx.x, blockIdx.y, blockIdx.z};
  worker.thread = {threadIdx.x, threadIdx.y, threadIdx.z};
  __atomic_store_n(scheduler->launch->stop, 1, __ATOMIC_RELEASE);
  leave_for_context(&scheduler->caller);
  __builtin_unreachable();
}

template <class... Values>
[[noreturn]] __HIPLOADER_INLINE void fail(Failure failure, const char* format, Values... values) {
  __builtin_snprintf(scheduler->worker->detail, sizeof(Worker::detail), format, values...);
  fail(failure);
}

// Runs when every warp has had its turn. It reports whether any thread is left.
__HIPLOADER_OPAQUE bool end_round(Scheduler& s) {
  if (!s.live) return false;
  Barrier& barrier = s.barrier;
  const bool complete = barrier.arrived == s.live;
  LaneMask woken = 0;
#pragma GCC unroll 1
  for (Warp* warp = s.warps; warp != s.warps_end; ++warp) {
    LaneMask& waiting = complete ? warp->at_barrier : warp->yielded;
    woken |= warp->ready = waiting;
    waiting = 0;
  }
  if (!woken)
    fail(Failure::divergence, "%u of %u live threads wait at a warp operation for lanes that cannot reach it",
         s.live - barrier.arrived, s.live);
  if (complete) {
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    if (s.all_must_meet && s.live != threads)
      fail(Failure::divergence, "only %u of %u threads reach the barrier at %s:%d", s.live, threads, barrier.site.file,
           barrier.site.line);
    if (barrier.whole_grid) s.meet_grid(s);
    barrier.result = barrier.votes;
    barrier.arrived = barrier.votes = 0;
  }
  return true;
}

// Picks the warp that goes next. It reports whether any thread is left.
__HIPLOADER_OPAQUE bool next_warp(Scheduler& s) {
  for (;;) {
    if (s.warp->ready || (s.warp->exchanging && s.meet(*s.warp))) return true;
    if (++s.warp != s.warps_end) continue;
    s.warp = s.warps;
    if (!end_round(s)) return false;
  }
}

// Runs other threads until the running one is made ready, or until all have ended.
// It is inlined, since each function pays a call to find thread-local variables.
__HIPLOADER_INLINE void suspend(Scheduler& s) {
  Fiber *from = s.running, *to = s.looping;
  from->place = innermost_place;
  if (__builtin_expect(s.warp->ready != 0, 1) || next_warp(s)) {
    Warp& warp = *s.warp;
    to = warp.lanes + __builtin_ctzll(warp.ready);
    warp.ready &= warp.ready - 1;
  }
  s.running = to;
  innermost_place = to->place;
  threadIdx = {to->index.x, to->index.y, to->index.z};
  switch_context(&from->context, &to->context);
}

// Returns only on the looping fiber, once all threads have ended.
__HIPLOADER_INLINE void end_fiber(Scheduler& s) {
  s.warp->live &= ~s.running->lane;
  --s.live;
  suspend(s);
}

inline void fiber_main() {
  Scheduler& s = *scheduler;
  s.loop(s.body);
  end_fiber(s);
  __builtin_unreachable();
}

// The threads before the running one have ended, and those after it have not begun.
__HIPLOADER_OPAQUE void start_fibers(Scheduler& s) {
  const unsigned first = thread_rank(), threads = blockDim.x * blockDim.y * blockDim.z;
  on_fibers = true;
  s.finish = end_fiber;
  s.running = s.looping = &s.fibers[first];
  s.live = threads - first;
  s.warp = s.warps + first / warpSize;
  s.warps_end = s.warps + (threads + warpSize - 1) / warpSize;
  s.barrier.arrived = s.barrier.votes = 0;
#pragma GCC unroll 1
  for (Warp* warp = s.warps; warp != s.warps_end; ++warp) {
    warp->lanes = s.fibers + (warp - s.warps) * warpSize;
    warp->live = warp->ready = warp->yielded = warp->exchanging = warp->at_barrier = warp->rounds_waited = 0;
  }

  char* top = s.worker->fiber_stacks_end;
  uint3 index = {threadIdx.x, threadIdx.y, threadIdx.z};
#pragma GCC unroll 1
  for (unsigned rank = first; rank < threads; ++rank, top -= stack_bytes) {
    Warp& warp = s.warps[rank / warpSize];
    warp.ready = warp.live |= s.fibers[rank].lane = 1ull << rank % warpSize;
    s.fibers[rank].index = index;
    s.fibers[rank].place = nullptr;
    if (rank != first) s.fibers[rank].context = new_context(top, fiber_main);
    if (++index.x < blockDim.x) continue;
    index.x = 0;
    if (++index.y == blockDim.y) index = {0, 0, index.z + 1};
  }
  s.warp->ready &= ~s.running->lane;
}

__HIPLOADER_INLINE Scheduler& fibers() {
  Scheduler& s = *scheduler;
  if (__builtin_expect(!on_fibers, 0)) start_fibers(s);
  return s;
}

}  // namespace __hiploader
