// Where a thread is in the program. A warp operation with no mask takes the lanes
// that a GPU would run together: those at one place. When lanes wait at several,
// the earliest goes first, as it would before a GPU's lanes join up again.
#pragma once
#pragma GCC system_header

#include "fibers.h"

namespace __hiploader {

// `f(x)` becomes `(Place(position).call(), f(x))`, which leaves the place once the call is over. A constant
// expression has `Call()` instead. The arguments live to the end of the statement, so the result may refer to one.
struct Call {
  Place* outer = nullptr;

  template <class Result>
  __HIPLOADER_INLINE constexpr Result operator,(Result&& result) const {
    if (!__builtin_is_constant_evaluated()) set_innermost_place(outer);
    return static_cast<Result&&>(result);
  }
};

// The rewrite puts one in each function and around each loop that may lead to such an operation.
struct Place {
  Place* outer = innermost_place();
  int depth = outer ? outer->depth + 1 : 1;
  unsigned order;          // among the places that the outer one's statement has made
  unsigned long pass = 0;  // of a loop
  int position = 0;        // of the statement, in the source
  unsigned made = 0;       // by that statement so far

  Place() : order(outer ? 2 * outer->made++ + 1 : 1) { set_innermost_place(this); }
  // For a call that some lanes of the statement may not make. It comes before their next.
  explicit Place(int position) : order(outer ? 2 * outer->made : 0), position(position) { set_innermost_place(this); }
  Place(const Place&) = delete;
  ~Place() {
    if (innermost_place() == this) set_innermost_place(outer);
  }

  void enter(int statement) { position = statement, made = 0; }
  Call call() const { return {outer}; }
};

// One pass through the body of a loop.
struct Pass {
  Place& loop;
  ~Pass() { ++loop.pass, loop.enter(0); }
};

// Negative if a is earlier than b. What lies within a place comes before the place itself.
inline int compare(const Place* a, const Place* b) {
  int order = (b ? b->depth : 0) - (a ? a->depth : 0);
  for (int excess = order; excess < 0; ++excess) a = a->outer;
  for (int excess = order; excess > 0; --excess) b = b->outer;
  for (; a; a = a->outer, b = b->outer) {  // the outermost difference decides
    if (a->order != b->order) order = a->order < b->order ? -1 : 1;
    else if (a->pass != b->pass) order = a->pass < b->pass ? -1 : 1;
    else if (a->position != b->position) order = a->position < b->position ? -1 : 1;
  }
  return order;
}

}  // namespace __hiploader
