// Shuffles, votes, matches and reductions among the lanes of a warp.
#pragma once

#include "../cpu/execution.h"
#include "math.h"

namespace __hiploader {

// One bit for each lane.
using LaneSet = __hip_internal::conditional<warpSize == 64, unsigned long long, unsigned>::type;

inline unsigned lane() { return thread_rank() % warpSize; }
inline LaneSet lanes_below() { return (LaneSet(1) << lane()) - 1; }

// The lanes that take part in an operation.
struct Team {
  LaneSet mask;
  int site;  // the source line, if it is whichever lanes get there together

  // Code written for 32 lanes says 0xffffffff for the whole warp.
  template <class Mask> Team(Mask lanes) : mask(sizeof lanes == 4 && unsigned(lanes) == ~0u ? ~LaneSet(0) : LaneSet(lanes)), site(0) {}
  static Team at(int line) {
    Team team(~0ULL);
    team.site = line;
    return team;
  }

  __HIPLOADER_INLINE Lanes meet(unsigned long long word = 0) const { return exchange(mask, word, site); }

  // The lanes whose word is the wanted one.
  LaneSet offering(unsigned long long word, unsigned long long wanted) const {
    Lanes met = meet(word);
    LaneSet lanes = 0;
    for (int i = 0; i < warpSize; i++) lanes |= LaneSet(met.value[i] == wanted) << i;
    return lanes & met.present;
  }

  LaneSet ballot(bool vote) const { return offering(vote, true); }
  bool any(bool vote) const { return ballot(vote) != 0; }
  bool all(bool vote) const { return ballot(!vote) == 0; }

  template <class Value> LaneSet match_any(Value x) const { return offering(word_of(x), word_of(x)); }
  template <class Value> LaneSet match_all(Value x, int* same) const {
    LaneSet matching = match_any(x);
    *same = matching == LaneSet(meet().present);
    return *same ? matching : 0;
  }

  // A lane that is not there reads as zero.
  template <class Value> __HIPLOADER_INLINE Value read(Value x, unsigned source) const {
    char* bytes = reinterpret_cast<char*>(&x);
    for (size_t at = 0; at < sizeof x; at += 8) {
      size_t count = sizeof x - at < 8 ? sizeof x - at : 8;
      unsigned long long word = 0;
      __builtin_memcpy(&word, bytes + at, count);
      Lanes met = meet(word);
      word = met.value[source] & -(met.present >> source & 1ULL);
      __builtin_memcpy(bytes + at, &word, count);
    }
    return x;
  }

  // For integers.
  template <class Value, class Combine> Value reduce(Value x, Combine combine) const {
    Lanes met = meet(x);
    for (LaneSet others = met.present & ~(LaneSet(1) << lane()); others; others &= others - 1)
      x = combine(x, Value(met.value[__builtin_ctzll(others)]));
    return x;
  }

 private:
  template <class Value> static unsigned long long word_of(Value x) {
    static_assert(sizeof x <= 8, "lanes match values of up to 8 bytes");
    unsigned long long word = 0;
    __builtin_memcpy(&word, &x, sizeof x);
    return word;
  }
};

// The lane that each shuffle reads, in a warp cut into segments of width lanes. One that would read
// past its segment keeps its own value, except that xor may read an earlier segment. Only the bits
// of an operand that can name a lane count.
inline unsigned lane_at(unsigned lane, unsigned index, unsigned width) { return (lane & ~(width - 1)) | (index & (width - 1) & (warpSize - 1)); }
inline unsigned lane_up(unsigned lane, unsigned delta, unsigned width) {
  delta %= warpSize;
  return (lane & (width - 1)) >= delta ? lane - delta : lane;
}
inline unsigned lane_down(unsigned lane, unsigned delta, unsigned width) {
  unsigned source = lane + delta % warpSize;
  return source <= ((lane | (width - 1)) & (warpSize - 1)) ? source : lane;
}
inline unsigned lane_xor(unsigned lane, unsigned bits, unsigned width) {
  unsigned source = lane ^ bits % warpSize;
  return source <= (lane | (width - 1)) ? source : lane;
}

}  // namespace __hiploader

#define __HIPLOADER_SHUFFLE(name, source_lane)                                                                           \
  template <int = 0, class Value>                                                                                        \
  inline Value name##_sync(__hiploader::Team team, Value x, unsigned operand, int width = warpSize) {      \
    return team.read(x, __hiploader::source_lane(__hiploader::this_fiber()->lane, operand, width));                     \
  }                                                                                                                      \
  template <int = 0, class Value>                                                                                        \
  inline Value name(Value x, int operand, int width = warpSize, int line = __builtin_LINE()) {             \
    return __hiploader::Team::at(line).read(x, __hiploader::source_lane(__hiploader::this_fiber()->lane, operand, width)); \
  }
__HIPLOADER_SHUFFLE(__shfl, lane_at)
__HIPLOADER_SHUFFLE(__shfl_up, lane_up)
__HIPLOADER_SHUFFLE(__shfl_down, lane_down)
__HIPLOADER_SHUFFLE(__shfl_xor, lane_xor)

__HIPLOADER_FUNCTION unsigned __lane_id() { return __hiploader::lane(); }
__HIPLOADER_FUNCTION __hiploader::LaneSet __lanemask_lt() { return __hiploader::lanes_below(); }
__HIPLOADER_FUNCTION __hiploader::LaneSet __lanemask_eq() { return __hiploader::lanes_below() + 1; }
__HIPLOADER_FUNCTION __hiploader::LaneSet __lanemask_gt() { return ~__hiploader::lanes_below() << 1; }
__HIPLOADER_FUNCTION __hiploader::LaneSet __activemask(int line = __builtin_LINE()) { return __hiploader::Team::at(line).meet().present; }
__HIPLOADER_FUNCTION void __syncwarp(__hiploader::Team team = ~0ULL) { team.meet(); }

__HIPLOADER_FUNCTION __hiploader::LaneSet __ballot_sync(__hiploader::Team team, int vote) { return team.ballot(vote); }
__HIPLOADER_FUNCTION int __any_sync(__hiploader::Team team, int vote) { return team.any(vote); }
__HIPLOADER_FUNCTION int __all_sync(__hiploader::Team team, int vote) { return team.all(vote); }
__HIPLOADER_FUNCTION int __uni_sync(__hiploader::Team team, int vote) { return team.offering(!!vote, !vote) == 0; }
__HIPLOADER_FUNCTION unsigned long long __ballot(int vote, int line = __builtin_LINE()) { return __hiploader::Team::at(line).ballot(vote); }
__HIPLOADER_FUNCTION int __any(int vote, int line = __builtin_LINE()) { return __hiploader::Team::at(line).any(vote); }
__HIPLOADER_FUNCTION int __all(int vote, int line = __builtin_LINE()) { return __hiploader::Team::at(line).all(vote); }

template <class Value> inline __hiploader::LaneSet __match_any_sync(__hiploader::Team team, Value x) { return team.match_any(x); }
template <class Value> inline __hiploader::LaneSet __match_all_sync(__hiploader::Team team, Value x, int* same) { return team.match_all(x, same); }
template <class Value> inline unsigned long long __match_any(Value x, int line = __builtin_LINE()) { return __hiploader::Team::at(line).match_any(x); }
template <class Value> inline unsigned long long __match_all(Value x, int* same, int line = __builtin_LINE()) {
  return __hiploader::Team::at(line).match_all(x, same);
}

#define __HIPLOADER_REDUCE(name, Integer, combined)                                       \
  __HIPLOADER_FUNCTION Integer __reduce_##name##_sync(__hiploader::Team team, Integer own) { \
    return team.reduce(own, [](Integer x, Integer y) { return Integer(combined); });      \
  }
__HIPLOADER_REDUCE(add, int, unsigned(x) + y) __HIPLOADER_REDUCE(add, unsigned, x + y)
__HIPLOADER_REDUCE(min, int, __hiploader::lesser(x, y)) __HIPLOADER_REDUCE(min, unsigned, __hiploader::lesser(x, y))
__HIPLOADER_REDUCE(max, int, __hiploader::greater(x, y)) __HIPLOADER_REDUCE(max, unsigned, __hiploader::greater(x, y))
__HIPLOADER_REDUCE(and, unsigned, x & y) __HIPLOADER_REDUCE(or, unsigned, x | y) __HIPLOADER_REDUCE(xor, unsigned, x ^ y)
