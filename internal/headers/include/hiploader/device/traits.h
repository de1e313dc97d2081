// The few type traits that device code needs, without the cost of <type_traits>.
#pragma once

namespace __hip_internal {

template <class T, T V> struct integral_constant {
  static constexpr T value = V;
  using value_type = T;
  using type = integral_constant;
  constexpr operator T() const { return V; }
  constexpr T operator()() const { return V; }
};
template <class T, T V> constexpr T integral_constant<T, V>::value;
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;

template <class A, class B> struct is_same : false_type {};
template <class A> struct is_same<A, A> : true_type {};

template <bool Condition, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };

template <bool Condition, class Then, class Else> struct conditional { using type = Then; };
template <class Then, class Else> struct conditional<false, Then, Else> { using type = Else; };

template <class T, class... Set> struct is_one_of : false_type {};
template <class T, class First, class... Rest>
struct is_one_of<T, First, Rest...> : integral_constant<bool, is_same<T, First>::value || is_one_of<T, Rest...>::value> {};

template <class T>
struct is_integral : is_one_of<T, bool, char, signed char, unsigned char, wchar_t, char16_t, char32_t, short, unsigned short,
                               int, unsigned, long, unsigned long, long long, unsigned long long> {};
template <class T> struct is_floating_point : is_one_of<T, float, double, long double> {};
template <class T> struct is_arithmetic : integral_constant<bool, is_integral<T>::value || is_floating_point<T>::value> {};

template <class T, bool = is_arithmetic<T>::value> struct is_signed : false_type {};
template <class T> struct is_signed<T, true> : integral_constant<bool, (T(-1) < T(0))> {};

// A parameter of type given<T> takes T from the other parameters, and converts its argument.
template <class T> using given = typename enable_if<true, T>::type;

template <class To, class From> inline To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "the types differ in size");
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

}  // namespace __hip_internal
