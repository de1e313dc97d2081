// Reductions, scans and copies by a cooperative group.
#pragma once

#include "groups.h"

namespace cooperative_groups {

#define __HIPLOADER_COMBINER(name, result) \
  template <class Value> struct name { Value operator()(Value x, Value y) const { return result; } };
__HIPLOADER_COMBINER(plus, x + y)
__HIPLOADER_COMBINER(less, y < x ? y : x)
__HIPLOADER_COMBINER(greater, x < y ? y : x)
__HIPLOADER_COMBINER(bit_and, x & y)
__HIPLOADER_COMBINER(bit_or, x | y)
__HIPLOADER_COMBINER(bit_xor, x ^ y)

// These combine in the order that CUDA's do, so floats round alike.
template <class Group, class Value, class Combine = plus<Value>>
inline Value inclusive_scan(const Group& group, Value x, Combine combine = {}) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const Value earlier = group.shfl_up(x, delta);
    if (delta <= group.thread_rank()) x = combine(x, earlier);
  }
  return x;
}

template <class Group, class Value, class Combine = plus<Value>>
inline Value exclusive_scan(const Group& group, Value x, Combine combine = {}) {
  x = group.shfl_up(inclusive_scan(group, x, combine), 1);
  return group.thread_rank() ? x : Value{};
}

template <unsigned Size, class Value, class Combine>
inline Value reduce(const thread_block_tile<Size>& tile, Value x, Combine combine) {
  for (unsigned bit = Size / 2; bit > 0; bit /= 2) x = combine(x, tile.shfl_xor(x, bit));
  return x;
}

template <class Value, class Combine> inline Value reduce(const coalesced_group& group, Value x, Combine combine) {
  return group.shfl(inclusive_scan(group, x, combine), group.size() - 1);
}

template <class Group, class Function, class... Arguments>
inline void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

template <class Group, class Function, class... Arguments>
inline auto invoke_one_broadcast(const Group& group, Function&& function, Arguments&&... arguments) {
  using Result = decltype(function(static_cast<Arguments&&>(arguments)...));
  return group.shfl(group.thread_rank() == 0 ? function(static_cast<Arguments&&>(arguments)...) : Result{}, 0);
}

// Each thread copies its share at once, so waiting is a barrier.
template <class Group, class Value> inline void memcpy_async(const Group& group, Value* to, const Value* from, size_t bytes) {
  const size_t begin = bytes * group.thread_rank() / group.size(), end = bytes * (group.thread_rank() + 1) / group.size();
  memcpy(reinterpret_cast<char*>(to) + begin, reinterpret_cast<const char*>(from) + begin, end - begin);
}

template <class Group, class Value>
inline void memcpy_async(const Group& group, Value* to, size_t room, const Value* from, size_t count) {
  memcpy_async(group, to, from, __hiploader::lesser(room, count) * sizeof(Value));
}

template <class Group> inline void wait(const Group& group, __HIPLOADER_CALL_SITE) { group.sync(file, line); }
template <unsigned Stages, class Group> inline void wait_prior(const Group& group, __HIPLOADER_CALL_SITE) { group.sync(file, line); }

}  // namespace cooperative_groups
