// The few type traits that device code needs, without the cost of <type_traits>.
#pragma once

// Starts a library function. Being a template, it costs little until it is called, and gives way
// to a function of the same name that the user or a newer C library defines.
#define __HIPLOADER_FUNCTION template <int = 0> inline

// Starts a definition that takes the place of calls to a C library function.
#define __HIPLOADER_REPLACEMENT extern "C" inline __attribute__((__gnu_inline__, __always_inline__, __artificial__))

// Default parameters that name the caller's line.
#define __HIPLOADER_CALL_SITE const char *file = __builtin_FILE(), int line = __builtin_LINE()

namespace __hip_internal {

template <class _Type, _Type Value> struct integral_constant {
  static constexpr _Type value = Value;
  using value_type = _Type;
  using type = integral_constant;
  constexpr operator _Type() const { return Value; }
  constexpr _Type operator()() const { return Value; }
};
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;

template <class Left, class Right> struct is_same : false_type {};
template <class _Type> struct is_same<_Type, _Type> : true_type {};

template <bool Condition, class _Type = void> struct enable_if {};
template <class _Type> struct enable_if<true, _Type> { using type = _Type; };

template <bool Condition, class Then, class Else> struct conditional { using type = Then; };
template <class Then, class Else> struct conditional<false, Then, Else> { using type = Else; };

template <class _Type, class... Set> struct is_one_of : false_type {};
template <class _Type, class First, class... Rest>
struct is_one_of<_Type, First, Rest...> : is_one_of<_Type, Rest...> {};
template <class _Type, class... Rest> struct is_one_of<_Type, _Type, Rest...> : true_type {};

template <class _Type>
struct is_integral : is_one_of<_Type, int, unsigned, long, unsigned long, long long, unsigned long long, short,
                               unsigned short, char, signed char, unsigned char, bool, wchar_t, char16_t, char32_t> {};
template <class _Type> struct is_floating_point : is_one_of<_Type, float, double, long double> {};
template <class _Type>
struct is_arithmetic : integral_constant<bool, is_floating_point<_Type>::value || is_integral<_Type>::value> {};

template <class _Type, bool = is_arithmetic<_Type>::value> struct is_signed : false_type {};
template <class _Type> struct is_signed<_Type, true> : integral_constant<bool, (_Type(-1) < _Type(0))> {};

}  // namespace __hip_internal

namespace __hiploader {

// _Type, in overloads for which Trait holds.
template <class Trait, class _Type> using if_true = typename __hip_internal::enable_if<Trait::value, _Type>::type;

// A parameter of type given<_Type> takes _Type from the other parameters, and converts its argument.
template <class _Type> using given = typename __hip_internal::enable_if<true, _Type>::type;

template <class To, class From> inline To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "the types differ in size");
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

}  // namespace __hiploader
