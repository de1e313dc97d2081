// A block's threads run one after another in a plain loop until one of them has to
// wait for another. Only then do the rest of its warp get stacks of their own, and
// later warps as they are needed. When all of those have ended, the loop goes on.
//
// Warps take turns. A turn lasts until none of the warp's lanes can go on. A lane that
// waits only notes why, and switches to the next: the last does the accounts for all.
#pragma once
#pragma GCC system_header

#include "context.h"

namespace __hiploader {

struct Place;

enum class Wait : unsigned char { exchange, barrier, turn, ended };

struct alignas(64) Fiber {
  Context context;
  Fiber* next;  // of the warp's lanes that are ready
  struct Warp* warp;
  uint3 index;
  unsigned lane;
  int site;  // of the exchange that it waits at; 0 if it named its partners
  Wait wait;
  LaneMask partners;  // that it named
  LaneMask met;       // at its last exchange
  Place* place;
};

struct alignas(64) Warp {
  unsigned long long offered[warpSize], exchanged[warpSize];
  Fiber* lanes;
  LaneMask live, ready, yielded, exchanging, at_barrier;
  unsigned rounds_waited;
  bool unusual;   // a lane has stopped for something other than an exchange with the whole warp
  bool all_met;  // the last exchange was one of all that are live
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

  unsigned long blocks_left;  // of the worker's chunk, after the running one
  unsigned joined;            // blocks that run as one

  Fiber* looping;  // it keeps the stack that the plain loop ran on
  char* free_stack;
  Warp *warp, *first_warp, *warps_end;  // those that have begun
  unsigned threads, begun, live;
  uint3 next_index;  // of the first thread that has not begun
  Barrier barrier;
  // Set by the first use of each, so that other kernels need not compile them.
  void (*meet_grid)(Scheduler&);
  bool (*finish)(Scheduler&);

  Warp warps[max_threads / warpSize];
  Fiber fibers[max_threads];
};

__HIPLOADER_STATE Place* place_in_loop;  // while no fiber runs

__HIPLOADER_INLINE Place* innermost_place() { return running ? running->place : place_in_loop; }

__HIPLOADER_INLINE void set_innermost_place(Place* place) {
  if (running) running->place = place;
  else place_in_loop = place;
}

// Abandons the launch. The caller has filled in the worker's detail.
[[noreturn]] __attribute__((cold)) __HIPLOADER_OPAQUE void fail(Failure failure) {
  Worker& worker = *scheduler->worker;
  worker.failure = failure;
  worker.block = {blockIdx.x + threadIdx.x / blockDim.x, blockIdx.y, blockIdx.z};  // blocks may have been joined
  worker.thread = {threadIdx.x % blockDim.x, threadIdx.y, threadIdx.z};
  __atomic_store_n(scheduler->launch->stop, 1, __ATOMIC_RELEASE);
  leave_for_context(&scheduler->caller);
  __builtin_unreachable();
}

template <class... Values>
[[noreturn]] __HIPLOADER_INLINE void fail(Failure failure, const char* format, Values... values) {
  __builtin_snprintf(scheduler->worker->detail, sizeof(Worker::detail), format, values...);
  fail(failure);
}

inline void fiber_main(Context*, Context* own);
inline bool meet_lanes(Warp&);  // in exchange.h

// Readies the threads of the next warp that have not begun.
__HIPLOADER_OPAQUE void begin_warp(Scheduler& s) {
  const unsigned first = s.begun, base = first & -warpSize, end = base + warpSize < s.threads ? base + warpSize : s.threads;
  const unsigned width = blockDim.x, height = blockDim.y;
  unsigned x = s.next_index.x, y = s.next_index.y, z = s.next_index.z;
  char* top = s.free_stack;
  Warp& warp = s.warps[base / warpSize];
#pragma GCC unroll 1
  for (Fiber* fiber = s.fibers + first; fiber != s.fibers + end; ++fiber, top -= stack_bytes) {
    fiber->context = new_context(top, fiber_main);
    fiber->next = fiber + 1;
    fiber->warp = &warp;
    fiber->lane = fiber - (s.fibers + base);
    fiber->place = nullptr;
    fiber->index = {x, y, z};
    if (++x < width) continue;
    if (x = 0; ++y == height) y = 0, ++z;
  }
  s.fibers[end - 1].next = nullptr;
  warp.lanes = s.fibers + base;
  warp.live = warp.ready = ~0ull >> (64 - (end - first)) << (first - base);
  warp.yielded = warp.exchanging = warp.at_barrier = warp.rounds_waited = warp.unusual = warp.all_met = 0;
  s.warp = &warp, s.warps_end = &warp + 1;
  s.free_stack = top, s.next_index = {x, y, z}, s.begun = end, s.live += end - first;
}

// Runs when every warp has had its turn.
__HIPLOADER_OPAQUE void end_round(Scheduler& s) {
  Barrier& barrier = s.barrier;
  const bool complete = barrier.arrived == s.live;
  LaneMask woken = 0;
#pragma GCC unroll 1
  for (Warp* warp = s.first_warp; warp != s.warps_end; ++warp) {
    LaneMask& waiting = complete ? warp->at_barrier : warp->yielded;
    woken |= warp->ready = waiting;
    waiting = 0;
  }
  if (!woken)
    fail(Failure::divergence, "%u of %u live threads wait at a warp operation for lanes that cannot reach it",
         s.live - barrier.arrived, s.live);
  if (complete) {
    if (s.all_must_meet && s.live != s.threads)
      fail(Failure::divergence, "only %u of %u threads reach the barrier at %s:%d", s.live, s.threads, barrier.site.file,
           barrier.site.line);
    if (barrier.whole_grid) s.meet_grid(s);
    barrier.result = barrier.votes;
    barrier.arrived = barrier.votes = 0;
  }
}

// The usual case: all live lanes have just got to an exchange with the whole warp.
// They stay ready, and linked as they are.
__HIPLOADER_INLINE Fiber* exchange_at_once(Warp& warp) {
  __builtin_memcpy(warp.exchanged, warp.offered, sizeof warp.offered);
  Fiber* const first = warp.lanes + __builtin_ctzll(warp.live);
  if (!warp.all_met)
    for (Fiber* fiber = first; fiber; fiber = fiber->next) fiber->met = warp.live;
  warp.all_met = true;
  return first;
}

// Notes what the lanes that were ready now wait for.
__HIPLOADER_INLINE void end_turn(Scheduler& s, Warp& warp) {
  LaneMask exchanging = 0, at_barrier = 0, yielded = 0, ended = 0;
#pragma GCC unroll 1
  for (LaneMask rest = warp.ready; rest; rest &= rest - 1) {
    const Wait wait = warp.lanes[__builtin_ctzll(rest)].wait;
    const LaneMask lane = rest & -rest;
    if (wait == Wait::ended) ended |= lane;
    else if (wait == Wait::exchange) exchanging |= lane;
    else if (wait == Wait::barrier) at_barrier |= lane;
    else yielded |= lane;
  }
  warp.ready = 0, warp.exchanging |= exchanging, warp.at_barrier |= at_barrier, warp.yielded |= yielded, warp.live &= ~ended;
  warp.unusual = warp.all_met = false;
  s.live -= __builtin_popcountll(ended);
}

// Links the lanes that are ready, and returns the first.
__HIPLOADER_INLINE Fiber* link(Warp& warp) {
  Fiber *const lanes = warp.lanes, *first = nullptr;
#pragma GCC unroll 1
  for (LaneMask rest = warp.ready; rest;) {
    const int last = 63 - __builtin_clzll(rest);
    lanes[last].next = first;
    first = lanes + last;
    rest ^= 1ull << last;
  }
  return first;
}

// It can only if the threads that have not begun fill a box.
__HIPLOADER_INLINE bool plain_loop_can_go_on(const Scheduler& s) {
  const bool last_plane = s.next_index.z + 1 >= blockDim.z, last_row = last_plane && s.next_index.y + 1 >= blockDim.y;
  return (!s.next_index.x || last_row) && (!s.next_index.y || last_plane);
}

// Runs after the last ready lane of a warp. Once all have ended it picks the looping fiber.
__HIPLOADER_OPAQUE Fiber* next_fiber(Warp& warp) {
  if (!warp.unusual && warp.ready == warp.live) return exchange_at_once(warp);
  Scheduler& s = *scheduler;
  end_turn(s, warp);
  while (s.live || !plain_loop_can_go_on(s)) {
    if (s.warp->ready || (s.warp->exchanging && meet_lanes(*s.warp))) return link(*s.warp);
    if (++s.warp != s.warps_end) continue;
    if (s.begun < s.threads) return begin_warp(s), s.warp->lanes;
    s.warp = s.first_warp;
    end_round(s);
  }
  return s.looping;
}

// Returns the context that goes next.
__HIPLOADER_INLINE Context* stop(Fiber* self, Wait wait, bool usual) {
  self->wait = wait;
  if (!usual) self->warp->unusual = true;
  return &(__builtin_expect(self->next != nullptr, 1) ? self->next : next_fiber(*self->warp))->context;
}

__HIPLOADER_INLINE Fiber* resume(Context* own) {
  Fiber* const self = (Fiber*)own;
  running = self;
  threadIdx = {self->index.x, self->index.y, self->index.z};
  return self;
}

// In the instrumented copy, this keeps the switch's own accesses from the hooks.
__HIPLOADER_OPAQUE Fiber* suspend_traced(Fiber* self, Wait wait, bool usual) {
  self = resume(switch_context(&self->context, stop(self, wait, usual)));
  if constexpr (instrumented) trace_resumed(self);
  return self;
}

// Runs other threads until this one is made ready. It is inlined, since each
// function pays a call to find thread-local variables.
__HIPLOADER_INLINE Fiber* suspend(Fiber* self, Wait wait, bool usual = false) {
  if constexpr (instrumented) return suspend_traced(self, wait, usual);
  else return resume(switch_context(&self->context, stop(self, wait, usual)));
}

inline __HIPLOADER_ENTRY __HIPLOADER_UNCHECKED void fiber_main(Context*, Context* own) {
  Fiber* const self = resume(own);
  Scheduler& s = *scheduler;
  s.loop(s.body);
  leave_for_context(stop(self, Wait::ended, false));
  __builtin_unreachable();
}

// Ends the looping fiber, waits for the others, and reports whether the plain loop has threads left.
inline __HIPLOADER_UNCHECKED bool finish_fibers(Scheduler& s) {
  suspend(running, Wait::ended);
  running = nullptr;
  threadIdx = {s.next_index.x, s.next_index.y, s.next_index.z};
  return s.begun < s.threads;
}

// The threads before the running one have ended, and those after it have not begun.
__HIPLOADER_OPAQUE Fiber* start_fibers() {
  Scheduler& s = *scheduler;
  s.finish = finish_fibers;
  s.threads = blockDim.x * blockDim.y * blockDim.z;
  s.begun = thread_rank();
  s.next_index = {threadIdx.x, threadIdx.y, threadIdx.z};
  s.free_stack = s.worker->fiber_stacks_end;
  s.live = s.barrier.arrived = s.barrier.votes = 0;
  running = s.looping = &s.fibers[s.begun];
  begin_warp(s);
  s.first_warp = s.warp;
  s.looping->place = place_in_loop;
  place_in_loop = nullptr;
  return s.looping;
}

__HIPLOADER_INLINE Fiber* this_fiber() {
  Fiber* const self = running;
  return __builtin_expect(self != nullptr, 1) ? self : start_fibers();
}

}  // namespace __hiploader
