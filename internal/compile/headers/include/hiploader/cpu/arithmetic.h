// The values that an NVIDIA GPU gives where C++ gives none. The rewrite puts these
// operators into device code, where they leave operands of other types as they are:
//
//   a << n    becomes  a << Promote() << Shift() << n
//   a <<= n   becomes  a <<= ShiftCount() = n
//   (int)x    becomes  (int)(Saturate<int>(), x)
//   a = x     becomes  a = (Saturate<decltype(a)>(), x)
#pragma once
#pragma GCC system_header

#include "../device/traits.h"
#include "fibers.h"

namespace __hiploader {

template <class _Type>
constexpr bool is_integer = __hip_internal::is_integral<_Type>::value;
template <class _Type>
constexpr bool is_integer<const _Type> = is_integer<_Type>;
template <class _Type>
constexpr bool is_integer<volatile _Type> = is_integer<_Type>;
template <class _Type>
constexpr bool is_integer<const volatile _Type> = is_integer<_Type>;
template <class _Type>
constexpr bool is_integer<_Type&> = is_integer<_Type>;

template <bool Condition, class _Type = int>
using only_if = typename __hip_internal::enable_if<Condition, _Type>::type;

template <class _Type>
_Type value_of();
void take_integer(long long);

template <class _Type, class = void>
constexpr bool is_unscoped_enum = false;
template <class _Type>
constexpr bool is_unscoped_enum<_Type, decltype(take_integer(only_if<__is_enum(_Type), _Type>()))> = true;
template <class _Type>
constexpr bool is_unscoped_enum<_Type&> = is_unscoped_enum<_Type>;

#define __HIPLOADER_OPERATOR __attribute__((always_inline, artificial)) constexpr

// A GPU takes the count as unsigned, and shifts every bit out.
template <class Integer>
struct Shifted {
  static constexpr unsigned width = 8 * sizeof(Integer);
  Integer value;

  template <class Count, only_if<is_integer<Count> || __is_enum(Count)> = 0>
  __HIPLOADER_OPERATOR Integer operator<<(Count count) const {
    return unsigned(count) < width ? Integer((value + 0u) << unsigned(count)) : 0;
  }
  template <class Count, only_if<is_integer<Count> || __is_enum(Count)> = 0>
  __HIPLOADER_OPERATOR Integer operator>>(Count count) const {
    if constexpr (Integer(-1) < 0) return value >> (unsigned(count) < width ? unsigned(count) : width - 1);
    else return unsigned(count) < width ? value >> unsigned(count) : 0;
  }
  template <class Other, only_if<!is_integer<Other> && !__is_enum(Other)> = 0>
  __HIPLOADER_OPERATOR decltype(auto) operator<<(const Other& count) const { return value << count; }
  template <class Other, only_if<!is_integer<Other> && !__is_enum(Other)> = 0>
  __HIPLOADER_OPERATOR decltype(auto) operator>>(const Other& count) const { return value >> count; }
};

template <class Integer>
struct Counted {
  Integer count;
};

// An integer is shifted by zero with the language's own operator, which alone knows how a bit-field is promoted.
struct Promote {
  __HIPLOADER_OPERATOR operator int() const { return 0; }
};

struct Shift {};

struct ShiftCount {
  template <class Integer, only_if<is_integer<Integer>> = 0>
  __HIPLOADER_OPERATOR Counted<Integer> operator=(Integer count) const { return {count}; }
  template <class Other, only_if<!is_integer<Other>> = 0>
  __HIPLOADER_OPERATOR Other&& operator=(Other&& count) const { return static_cast<Other&&>(count); }
};

// An unscoped enumeration is shifted as an integer, unless it has an operator of its own.
#define __HIPLOADER_SHIFT(shift, assign, is_built_in)                                                                        \
  template <class Left, class = void>                                                                                        \
  constexpr bool is_built_in = is_integer<Left> || is_unscoped_enum<Left>;                                                   \
  template <class Left>                                                                                                      \
  constexpr bool is_built_in<Left, decltype(void(operator shift(value_of<only_if<is_unscoped_enum<Left>, Left>>(), 0)))> = false; \
  template <class Other, only_if<!is_built_in<Other>> = 0>                                                                   \
  __HIPLOADER_OPERATOR Other&& operator shift(Other&& value, Promote) { return static_cast<Other&&>(value); }                \
  template <class Integer, only_if<is_integer<Integer>> = 0>                                                                 \
  __HIPLOADER_OPERATOR auto operator shift(Integer value, Shift) { return Shifted<decltype(+value)>{+value}; }               \
  template <class Other, only_if<!is_integer<Other>> = 0>                                                                    \
  __HIPLOADER_OPERATOR Other&& operator shift(Other&& value, Shift) { return static_cast<Other&&>(value); }                  \
  template <class Target, class Integer>                                                                                     \
  __HIPLOADER_OPERATOR decltype(auto) operator assign(Target& target, Counted<Integer> by) {                                 \
    if constexpr (is_integer<Target>) return (target = target shift Shift() shift by.count);                                 \
    else return target assign by.count;                                                                                      \
  }
__HIPLOADER_SHIFT(<<, <<=, has_built_in_left_shift)
__HIPLOADER_SHIFT(>>, >>=, has_built_in_right_shift)

// The optimiser must not know the ends of a range: as constant indexes into shared memory they would not link.
// It assumes nothing of a variable that is marked as used.
__attribute__((used)) static int hidden_zero;

// A NaN gives zero, but the top bit where either type has 64 bits.
template <class Integer, class _Real>
__HIPLOADER_OPERATOR __attribute__((no_sanitize("float-cast-overflow"))) Integer saturated(_Real x) {
  constexpr Integer top_bit = Integer(1ULL << (8 * sizeof(Integer) - 1));
  constexpr Integer lowest = Integer(-1) < 0 ? top_bit : 0, highest = ~lowest;
  constexpr _Real limit = _Real(highest / 2 + 1) * 2;
  if (__builtin_expect((x >= _Real(lowest)) & (x < limit), 1)) return Integer(x);
  const Integer end = x != x ? (sizeof(Integer) == 8 || sizeof(_Real) == 8 ? top_bit : 0) : x > 0 ? highest : lowest;
  return __builtin_is_constant_evaluated() ? end : end ^ hidden_zero;
}

// A conversion saturates to at least 32 bits, and then drops those that do not fit.
template <class Target>
struct Saturate {
  template <class _Real, class To = Target,
            only_if<__hip_internal::is_floating_point<_Real>::value && is_integer<To> && !__is_same(const To, const bool)> = 0>
  __HIPLOADER_OPERATOR auto operator,(_Real x) const {
    if constexpr (sizeof(To) < 4) return saturated<typename __hip_internal::conditional<(To(-1) < 0), int, unsigned>::type>(x);
    else return saturated<decltype(+To())>(x);
  }
};

template <class Target>
struct Saturate<Target&> : Saturate<Target> {};
template <class Target>
struct Saturate<volatile Target> : Saturate<Target> {};

// What the rewrite does not see, the compiler checks. Its checks call these, by a sanitizer's names.
struct SourceLine {
  const char* file;
  unsigned line;
};

struct Conversion {
  SourceLine at;
  const struct { unsigned short kind, size; } *from, *to;  // a float's size is its bits; an integer's is twice their logarithm, plus its sign
};

static void bad_conversion(const Conversion*, unsigned long bits) __asm__("__ubsan_handle_float_cast_overflow") __attribute__((used, cold));
static inline void bad_shift(const SourceLine*) __asm__("__ubsan_handle_shift_out_of_bounds") __HIPLOADER_UNCHECKED;
static void bad_path() __asm__("__ubsan_handle_builtin_unreachable") __attribute__((used, cold));

// clang++ saturates to the integer's own width, and makes zero of a NaN. That is often a GPU's value too.
static inline bool is_saturated_anyway(const Conversion& conversion, unsigned long bits) {
#ifdef __clang__
  const int from = conversion.from->size, to = 1 << conversion.to->size / 2;
  const bool nan = from == 32 ? __builtin_isnan(bit_cast<float>(unsigned(bits))) : __builtin_isnan(bit_cast<double>(bits));
  return to >= 32 && (!nan || (from == 32 && to == 32));
#else
  return false;
#endif
}

__attribute__((cold)) __HIPLOADER_OPAQUE void check_conversion(const Conversion* conversion, unsigned long bits) {
  if (!in_kernel() || is_saturated_anyway(*conversion, bits)) return;
  const SourceLine* at = &conversion->at;
  fail(Failure::misuse, "the float at %s:%d does not fit its integer: a GPU saturates it, and so does a cast such as (int)x here", at->file, at->line);
}

void bad_conversion(const Conversion* conversion, unsigned long bits) { check_conversion(conversion, bits); }

void bad_shift(const SourceLine* at) {
  if (in_kernel()) fail(Failure::misuse, "the shift at %s:%d is by its type's width or more: test the count first", at->file, at->line);
}

void bad_path() { __builtin_trap(); }

}  // namespace __hiploader
