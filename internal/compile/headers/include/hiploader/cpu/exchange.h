// How the lanes of a warp meet.
#pragma once
#pragma GCC system_header

#include "place.h"

namespace __hiploader {

constexpr int lockstep_site = -1;

// Runs when no lane of the warp can go on, and reports whether some now can.
inline __HIPLOADER_UNCHECKED bool meet_lanes(Warp& warp) {
  Fiber* lanes = warp.lanes;
  auto release = [&](LaneMask group) __HIPLOADER_UNCHECKED {
    warp.exchanging &= ~group;
    warp.ready |= group;
#pragma GCC unroll 1
    for (LaneMask rest = group; rest; rest &= rest - 1) {
      const int lane = __builtin_ctzll(rest);
      warp.exchanged[lane] = warp.offered[lane];
      lanes[lane].met = group;
    }
  };

  LaneMask named = 0, earliest = 0;
  const Fiber* leader = nullptr;  // of the earliest
#pragma GCC unroll 1
  for (LaneMask rest = warp.exchanging; rest; rest &= rest - 1) {
    const Fiber& fiber = lanes[__builtin_ctzll(rest)];
    if (!fiber.site) {
      named |= rest & -rest;
      continue;
    }
    const int order = leader ? compare(fiber.place, leader->place) ?: fiber.site - leader->site : -1;
    if (order < 0) earliest = 0, leader = &fiber;
    if (order <= 0) earliest |= rest & -rest;
  }
  for (LaneMask rest = named; rest; rest &= rest - 1) {
    const LaneMask lane = rest & -rest, group = (lanes[__builtin_ctzll(rest)].partners | lane) & warp.live;
    if (group & ~(named & warp.exchanging)) continue;
    LaneMask agreed = group;
#pragma GCC unroll 1
    for (LaneMask others = group; others; others &= others - 1)
      agreed &= lanes[__builtin_ctzll(others)].partners | (others & -others);
    if (agreed != group) continue;  // some are in an exchange with other partners
    release(group);
    rest = (rest & ~group) | lane;
  }
  if (warp.ready || !earliest) return warp.ready;
  // A lane that yields is most likely on its way, but may be spinning on those that wait.
  const unsigned most_rounds = leader->site == lockstep_site ? 0 : 10000;
  if (!warp.yielded || ++warp.rounds_waited > most_rounds) {
    warp.rounds_waited = 0;
    release(earliest);
  }
  return warp.ready;
}

struct Lanes {
  LaneMask present;
  const unsigned long long* value;  // by lane, until this thread next waits
};

// Shows value to other lanes of the warp. With site 0 those are the live lanes
// of mask. Otherwise they are the lanes at the same Place and site.
__HIPLOADER_INLINE Lanes exchange(LaneMask mask, unsigned long long value, int site) {
  Fiber* self = this_fiber();
  self->warp->offered[self->lane] = value;
  self->partners = mask, self->site = site;
  self = suspend(self, Wait::exchange, !site && !(~mask << (64 - warpSize)));
  return {self->met, self->warp->exchanged};
}

// Waits for the lanes that a GPU would bring here together.
__HIPLOADER_OPAQUE void lockstep(int position) {
  Place here(position);
  if (in_kernel()) exchange(0, 0, lockstep_site);
}

template <class _Type>
constexpr bool is_volatile = false;
template <class _Type>
constexpr bool is_volatile<volatile _Type&> = true;

// Stands on either side of a store. Code from before __syncwarp counts on the
// lanes of a warp making their stores to volatile memory together.
template <class Target>
__HIPLOADER_INLINE void lockstep_if_volatile(int position) {
  if constexpr (is_volatile<Target>) lockstep(position);
}

}  // namespace __hiploader
