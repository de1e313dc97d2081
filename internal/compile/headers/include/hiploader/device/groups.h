// Cooperative groups: the grid, a block, tiles, and the lanes that are together.
#pragma once
#pragma GCC system_header

#include "../device.h"

namespace __hiploader {

// The threads of a tile that is wider than a warp wait by letting the others run.
inline void meet_wide_tile(unsigned size) {
  struct Gate { unsigned arrived, generation; };
  static thread_local volatile Gate gates[2 * max_threads / warpSize];
  volatile Gate& gate = gates[(max_threads + thread_rank()) / size];
  const unsigned entered = gate.generation;
  gate.arrived = (gate.arrived + 1) % size;
  if (gate.arrived == 0) gate.generation = entered + 1;
  while (gate.generation == entered) yield();
}

// The lane of the n-th set bit.
inline unsigned nth_lane(LaneSet lanes, unsigned n) {
  while (n--) lanes &= lanes - 1;
  return __builtin_ctzll(lanes);
}

// Shuffles and votes by rank, for a Group that can read(x, rank).
template <class Group> class Collectives {
 public:
  template <class Value> Value shfl(Value x, unsigned rank) const { return self().read(x, rank % self().size()); }
  template <class Value> Value shfl_up(Value x, unsigned delta) const { return read_or_keep(x, self().thread_rank() - delta); }
  template <class Value> Value shfl_down(Value x, unsigned delta) const { return read_or_keep(x, self().thread_rank() + delta); }
  template <class Value> Value shfl_xor(Value x, unsigned bits) const { return read_or_keep(x, self().thread_rank() ^ bits); }

  int any(int vote) const {
    vote = self().team().any(vote);
    for (unsigned bit = warpSize; bit < self().size(); bit *= 2) vote |= shfl_xor(vote, bit);
    return vote;
  }
  int all(int vote) const { return !any(!vote); }
  LaneSet ballot(int vote) const { return by_rank(self().team().ballot(vote)); }
  template <class Value> LaneSet match_any(Value x) const { return by_rank(self().team().match_any(x)); }
  template <class Value> LaneSet match_all(Value x, int& same) const { return by_rank(self().team().match_all(x, &same)); }

 private:
  const Group& self() const { return static_cast<const Group&>(*this); }

  template <class Value> Value read_or_keep(Value x, unsigned rank) const {
    return self().read(x, rank < self().size() ? rank : self().thread_rank());
  }

  LaneSet by_rank(LaneSet lanes) const {
    const LaneSet members = self().team().mask, run = members >> __builtin_ctzll(members);
    if ((run & (run + 1)) == 0) return lanes >> __builtin_ctzll(members);  // no gaps
    LaneSet ranks = 0, bit = 1;
    for (LaneSet rest = members; rest; rest &= rest - 1, bit <<= 1)
      if (lanes & rest & -rest) ranks |= bit;
    return ranks;
  }
};

}  // namespace __hiploader

namespace cooperative_groups {

// Any group. The classes below know their kind at compile time.
class thread_group {
 public:
  unsigned long long size() const { return size_; }
  unsigned long long num_threads() const { return size_; }
  unsigned long long thread_rank() const { return rank_; }
  bool is_valid() const { return kind_ != Kind::grid || __hiploader::cooperative(); }
  void sync(__HIPLOADER_CALL_SITE) const {
    if (kind_ == Kind::grid) __hiploader::grid_barrier(file, line);
    else if (kind_ == Kind::block) __syncthreads(file, line);
    else if (size_ > warpSize) __hiploader::meet_wide_tile(size_);
    else team().meet();
  }

  // A barrier in two halves. All the waiting is done in the second.
  struct arrival_token {};
  arrival_token barrier_arrive() const { return {}; }
  void barrier_wait(arrival_token&&, __HIPLOADER_CALL_SITE) const { sync(file, line); }

  // Those of the group that are in this thread's warp.
  __hiploader::Team team() const { return 1ULL * lanes_; }

 protected:
  enum class Kind { grid, block, lanes };
  using LaneSet = __hiploader::LaneSet;

  thread_group(Kind kind, unsigned long long size, unsigned long long rank, LaneSet lanes = ~LaneSet(0))
      : kind_(kind), size_(size), rank_(rank), lanes_(lanes) {}

  // The tile that holds this thread, when a block is cut into tiles of a size that is a power of two.
  static thread_group tile(unsigned size) {
    const LaneSet lanes = size < warpSize ? ((LaneSet(1) << size) - 1) << (__hiploader::lane() & -size) : ~LaneSet(0);
    return {Kind::lanes, size, __hiploader::thread_rank() % size, lanes};
  }

  friend thread_group tiled_partition(const thread_group& parent, unsigned size);

 private:
  Kind kind_;
  unsigned long long size_, rank_;
  LaneSet lanes_;
};

class thread_block : public thread_group {
 public:
  static void sync(__HIPLOADER_CALL_SITE) { __syncthreads(file, line); }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static unsigned thread_rank() { return __hiploader::thread_rank(); }
  static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
  static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
  static dim3 dim_threads() { return {blockDim.x, blockDim.y, blockDim.z}; }
  static dim3 group_dim() { return dim_threads(); }

 private:
  thread_block() : thread_group(Kind::block, size(), thread_rank()) {}
  friend thread_block this_thread_block();
};

inline thread_block this_thread_block() { return {}; }

// A GPU needs this memory for tiles that are wider than a warp.
template <unsigned MaxBlockSize = 1024> struct block_tile_memory {};
template <unsigned MaxBlockSize> inline thread_block this_thread_block(block_tile_memory<MaxBlockSize>&) { return this_thread_block(); }

class grid_group : public thread_group {
 public:
  static void sync(__HIPLOADER_CALL_SITE) { __hiploader::grid_barrier(file, line); }
  static unsigned long long size() { return num_blocks() * thread_block::size(); }
  static unsigned long long num_threads() { return size(); }
  static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long block_rank() { return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
  static dim3 dim_blocks() { return {gridDim.x, gridDim.y, gridDim.z}; }
  static dim3 group_dim() { return dim_blocks(); }
  static dim3 block_index() { return thread_block::group_index(); }
  static dim3 dim_threads() { return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z}; }
  static dim3 thread_index() {
    return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
  }

 private:
  grid_group() : thread_group(Kind::grid, size(), thread_rank()) {}
  friend grid_group this_grid();
};

inline grid_group this_grid() { return {}; }

template <unsigned Size, class Parent = void> class thread_block_tile;

template <unsigned Size>
class thread_block_tile<Size, void> : public thread_group, public __hiploader::Collectives<thread_block_tile<Size>> {
  static_assert(Size && (Size & (Size - 1)) == 0, "a tile's size is a power of two");

 public:
  thread_block_tile(unsigned parent_size, unsigned parent_rank)
      : thread_group(tile(Size)), siblings_((parent_size + Size - 1) / Size), place_(parent_rank / Size) {}

  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  static unsigned thread_rank() { return __hiploader::thread_rank() % Size; }
  unsigned meta_group_size() const { return siblings_; }
  unsigned meta_group_rank() const { return place_; }

  template <class Value> Value read(Value x, unsigned rank) const {
    const unsigned own = __hiploader::thread_rank(), source = own / Size * Size + rank;
    if constexpr (Size <= warpSize) {
      return team().read(x, source % warpSize);
    } else {
      static thread_local char offered[__hiploader::max_threads][sizeof x];
      __builtin_memcpy(offered[own], &x, sizeof x);
      sync();
      __builtin_memcpy(static_cast<void*>(&x), offered[source], sizeof x);
      sync();
      return x;
    }
  }

 private:
  unsigned siblings_, place_;
};

template <unsigned Size, class Parent> class thread_block_tile : public thread_block_tile<Size> {
  using thread_block_tile<Size>::thread_block_tile;
};

template <unsigned Size, class Parent> inline thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return {unsigned(parent.size()), unsigned(parent.thread_rank())};
}

inline thread_block_tile<1> this_thread() { return {thread_block::size(), thread_block::thread_rank()}; }

class coalesced_group : public thread_group, public __hiploader::Collectives<coalesced_group> {
 public:
  explicit coalesced_group(LaneSet lanes, unsigned siblings = 1, unsigned place = 0)
      : thread_group(Kind::lanes, __popcll(lanes), __popcll(lanes & __hiploader::lanes_below()), lanes),
        siblings_(siblings), place_(place) {}

  unsigned size() const { return thread_group::size(); }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const { return thread_group::thread_rank(); }
  unsigned meta_group_size() const { return siblings_; }
  unsigned meta_group_rank() const { return place_; }

  template <class Value> Value read(Value x, unsigned rank) const { return team().read(x, __hiploader::nth_lane(team().mask, rank)); }

 private:
  unsigned siblings_, place_;
};

inline coalesced_group coalesced_threads(int line = __builtin_LINE()) { return coalesced_group(__hiploader::Team::at(line).meet().present); }

// The part of parent's lanes that holds this one, when they are taken size at a time.
inline coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  const unsigned place = parent.thread_rank() / size;
  __hiploader::LaneSet lanes = 0, rest = parent.team().mask;
  for (unsigned rank = 0; rest; rest &= rest - 1, rank++)
    if (rank / size == place) lanes |= rest & -rest;
  return coalesced_group(lanes, (parent.size() + size - 1) / size, place);
}

inline thread_group tiled_partition(const thread_group& parent, unsigned size) {
  if (parent.kind_ != thread_group::Kind::lanes || parent.size() > warpSize) return thread_group::tile(size);
  return tiled_partition(coalesced_group(parent.lanes_), size);
}

template <class Group, class Label> inline coalesced_group labeled_partition(const Group& parent, Label label) {
  const __hiploader::LaneSet lanes = parent.team().match_any(label), first = lanes & -lanes;
  const __hiploader::LaneSet leaders = parent.team().ballot(first == __lanemask_eq());
  return coalesced_group(lanes, __popcll(leaders), __popcll(leaders & (first - 1)));
}

template <class Group> inline coalesced_group binary_partition(const Group& parent, bool side) {
  const __hiploader::LaneSet lanes = parent.team().match_any(side);
  return lanes == parent.team().mask ? coalesced_group(lanes) : coalesced_group(lanes, 2, side);
}

template <class Group> inline void sync(const Group& group, __HIPLOADER_CALL_SITE) { group.sync(file, line); }
template <class Group> inline void synchronize(const Group& group, __HIPLOADER_CALL_SITE) { group.sync(file, line); }
template <class Group> inline auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> inline auto group_size(const Group& group) { return group.size(); }

// CUDA 11 keeps wide tiles here.
namespace experimental {
template <unsigned ValueBytes = 8, unsigned MaxBlockSize = 1024> using block_tile_memory = cooperative_groups::block_tile_memory<MaxBlockSize>;
using cooperative_groups::this_thread_block;
using cooperative_groups::tiled_partition;
}  // namespace experimental

}  // namespace cooperative_groups

#include "group_algorithms.h"
