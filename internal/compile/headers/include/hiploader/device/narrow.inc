// A 16-bit floating-point type, its pair, and their functions. The including file defines:
//   __One, __Two          the types
//   __OneRaw, __TwoRaw    their plain forms
//   __Format              the rounding
//   __Native              the compiler's own type of that format, if it has one
//   __NAME(before, after) the format's name between two other parts of a name
//
// A float has over twice the digits of either format, so an operation done in float and rounded
// again gives the correctly rounded result.

#if defined(__HIPLOADER_AMD_DIALECT__) && defined(__Native)
struct __OneRaw { union { unsigned short x; __Native data; }; };
struct alignas(4) __TwoRaw { union { struct { unsigned short x, y; }; struct { __Native x, y; } data; }; };
#else
struct __OneRaw { unsigned short x; };
struct alignas(4) __TwoRaw { unsigned short x, y; };
#endif

struct __One {
  unsigned short __x;

  __One() = default;
  constexpr __One(__OneRaw raw) : __x(raw.x) {}
  __One(float x) : __x(__Format::nearest(x)) {}
  template <class Number, class = __hiploader::if_number<Number>>
  __One(Number x) : __x(__hiploader::narrowed<__Format>(__hiploader::Rounding::rn, x)) {}
#ifdef __Native
  template <class Native, class = __hiploader::if_true<__hip_internal::is_same<Native, __Native>, void>, class = void>
  __One(Native x) : __x(__hiploader::bit_cast<unsigned short>(x)) {}
#endif
  template <int = 0> __One(const volatile __OneRaw& raw) : __x(raw.x) {}
  template <int = 0> __One(const volatile __One& other) : __x(other.__x) {}
  template <int = 0> void operator=(__One other) volatile { __x = other.__x; }

  operator __OneRaw() const { return {__x}; }
  operator float() const { return __Format::widen(__x); }
  operator float() const volatile { return __Format::widen(__x); }
  explicit operator bool() const { return __x & ~__hiploader::narrow_sign; }
  template <class Integer, class = __hiploader::if_integer<Integer>> explicit operator Integer() const {
    return __hiploader::to_integer<Integer>(__hiploader::Rounding::rz, __Format::widen(__x));
  }
};

struct alignas(4) __Two {
  __One x, y;

  __Two() = default;
  constexpr __Two(const __One& x, const __One& y) : x(x), y(y) {}
  constexpr __Two(__TwoRaw raw) : x(__OneRaw{raw.x}), y(__OneRaw{raw.y}) {}
  operator __TwoRaw() const { return {x.__x, y.__x}; }

  // As on AMD, a number stands for both elements. Unless this is explicit, some of CUDA's calls are ambiguous.
  template <class Number, class = __hiploader::if_number<Number>>
#ifndef __HIPLOADER_AMD_DIALECT__
  explicit
#endif
  __Two(Number both) : x(both), y(both) {}
#ifdef __HIPLOADER_AMD_DIALECT__
  __Two(float2 pair) : x(pair.x), y(pair.y) {}
  operator float2() const { return {x, y}; }
#endif
};

// Conversions.
#define __FN __HIPLOADER_FUNCTION
#define __FROM(mode, from, Number)                                                     \
  __FN __One __NAME(__##from##2, _##mode)(Number x) {                                  \
    return __OneRaw{__hiploader::narrowed<__Format>(__hiploader::Rounding::mode, x)};  \
  }
#define __BOTH_WAYS(mode, integer, Integer)                                            \
  __FROM(mode, integer, Integer)                                                       \
  __FN Integer __NAME(__, 2##integer##_##mode)(__One x) {                              \
    return __hiploader::to_integer<Integer>(__hiploader::Rounding::mode, float(x));    \
  }
__HIPLOADER_EACH_ROUNDING(__FROM, float, float)
__HIPLOADER_EACH_ROUNDING(__BOTH_WAYS, short, short)
__HIPLOADER_EACH_ROUNDING(__BOTH_WAYS, ushort, unsigned short)
__HIPLOADER_EACH_ROUNDING(__BOTH_WAYS, int, int)
__HIPLOADER_EACH_ROUNDING(__BOTH_WAYS, uint, unsigned)
__HIPLOADER_EACH_ROUNDING(__BOTH_WAYS, ll, long long)
__HIPLOADER_EACH_ROUNDING(__BOTH_WAYS, ull, unsigned long long)
__FN signed char __NAME(__, 2char_rz)(__One x) { return static_cast<signed char>(x); }
__FN unsigned char __NAME(__, 2uchar_rz)(__One x) { return static_cast<unsigned char>(x); }
__FN __One __NAME(__float2, )(float x) { return x; }
__FN __One __NAME(__double2, )(double x) { return x; }
__FN float __NAME(__, 2float)(__One x) { return x; }
__FN short __NAME(__, _as_short)(__One x) { return x.__x; }
__FN unsigned short __NAME(__, _as_ushort)(__One x) { return x.__x; }
__FN __One __NAME(__ushort_as_, )(unsigned short bits) { return __OneRaw{bits}; }
__FN __One __NAME(__short_as_, )(short bits) { return __NAME(__ushort_as_, )(bits); }

__FN __Two __NAME(make_, 2)(__One x, __One y) { return {x, y}; }
__FN __Two __NAME(__halves2, 2)(__One x, __One y) { return {x, y}; }
__FN __Two __NAME(__floats2, 2_rn)(float x, float y) { return {x, y}; }
__FN __Two __NAME(__float2, 2_rn)(float x) { return {x, x}; }
__FN __Two __NAME(__float22, 2_rn)(float2 pair) { return {pair.x, pair.y}; }
__FN float2 __NAME(__, 22float2)(__Two pair) { return {pair.x, pair.y}; }
__FN __One __NAME(__low2, )(__Two pair) { return pair.x; }
__FN __One __NAME(__high2, )(__Two pair) { return pair.y; }
__FN float __low2float(__Two pair) { return pair.x; }
__FN float __high2float(__Two pair) { return pair.y; }
__FN __Two __NAME(__low2, 2)(__Two pair) { return {pair.x, pair.x}; }
__FN __Two __NAME(__high2, 2)(__Two pair) { return {pair.y, pair.y}; }
__FN __Two __NAME(__lows2, 2)(__Two a, __Two b) { return {a.x, b.x}; }
__FN __Two __NAME(__highs2, 2)(__Two a, __Two b) { return {a.y, b.y}; }
__FN __Two __lowhigh2highlow(__Two pair) { return {pair.y, pair.x}; }

// Arithmetic. Each result is written in terms of the floats x, y and z.
#define __UNARY(name, pair_name, result)                          \
  __FN __One name(__One a) { const float x = a; return result; }  \
  __FN __Two pair_name(__Two a) { return {name(a.x), name(a.y)}; }
#define __BINARY(name, pair_name, result)                                         \
  __FN __One name(__One a, __One b) { const float x = a, y = b; return result; }  \
  __FN __Two pair_name(__Two a, __Two b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define __TERNARY(name, pair_name, result)                                                        \
  __FN __One name(__One a, __One b, __One c) { const float x = a, y = b, z = c; return result; }  \
  __FN __Two pair_name(__Two a, __Two b, __Two c) { return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)}; }
#define __ARITHMETIC(name, result)               \
  __BINARY(name, name##2, result)                \
  __BINARY(name##_rn, name##2_rn, result)        \
  __BINARY(name##_sat, name##2_sat, __saturatef(result))
__ARITHMETIC(__hadd, x + y)
__ARITHMETIC(__hsub, x - y)
__ARITHMETIC(__hmul, x * y)
__BINARY(__hdiv, __h2div, x / y)
__BINARY(__hmin, __hmin2, fminf(x, y))
__BINARY(__hmax, __hmax2, fmaxf(x, y))
__BINARY(__hmin_nan, __hmin2_nan, x != x || y != y ? NAN : fminf(x, y))
__BINARY(__hmax_nan, __hmax2_nan, x != x || y != y ? NAN : fmaxf(x, y))
__TERNARY(__hfma, __hfma2, __hiploader::narrow_fma(x, y, z))
__TERNARY(__hfma_sat, __hfma2_sat, __saturatef(__hiploader::narrow_fma(x, y, z)))
__TERNARY(__hfma_relu, __hfma2_relu, __hmax_nan(__One(__hiploader::narrow_fma(x, y, z)), __One(0.f)))
__UNARY(__hneg, __hneg2, -x)
__UNARY(__habs, __habs2, fabsf(x))
__UNARY(hrcp, h2rcp, 1 / x)
__UNARY(htanh_approx, h2tanh_approx, tanhf(x))
#define __MATH(name) __UNARY(h##name, h2##name, name##f(x))
__MATH(sqrt) __MATH(rsqrt) __MATH(sin) __MATH(cos) __MATH(tanh) __MATH(exp) __MATH(exp2) __MATH(exp10)
__MATH(log) __MATH(log2) __MATH(log10) __MATH(floor) __MATH(ceil) __MATH(trunc) __MATH(rint)

__FN __Two __hcmadd(__Two a, __Two b, __Two c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

// Comparisons. Those that end in u are also true if an operand is NaN.
#define __COMPARISON(name, result)                                                                                \
  __FN bool __h##name(__One a, __One b) { const float x = a, y = b; return result; }                              \
  __FN __Two __h##name##2(__Two a, __Two b) { return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))}; }  \
  __FN bool __hb##name##2(__Two a, __Two b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }                \
  __FN unsigned __h##name##2_mask(__Two a, __Two b) { return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u; }
__COMPARISON(eq, x == y) __COMPARISON(equ, !(x < y || x > y))
__COMPARISON(ne, x < y || x > y) __COMPARISON(neu, x != y)
__COMPARISON(lt, x < y) __COMPARISON(ltu, !(x >= y))
__COMPARISON(le, x <= y) __COMPARISON(leu, !(x > y))
__COMPARISON(gt, x > y) __COMPARISON(gtu, !(x <= y))
__COMPARISON(ge, x >= y) __COMPARISON(geu, !(x < y))
__FN bool __hisnan(__One x) { return __hneu(x, x); }
__FN __Two __hisnan2(__Two pair) { return __hneu2(pair, pair); }
__FN int __hisinf(__One x) { return (float(x) == INFINITY) - (float(x) == -INFINITY); }

// Operators.
#define __OPERATOR(_Type, op, assign, function)                              \
  __FN _Type operator op(const _Type& x, const _Type& y) { return function(x, y); }  \
  __FN _Type& operator assign(_Type& x, const _Type& y) { return x = function(x, y); }
#define __RELATION(op, name)                                                        \
  __FN bool operator op(const __One& x, const __One& y) { return __h##name(x, y); } \
  __FN bool operator op(const __Two& x, const __Two& y) { return __hb##name##2(x, y); }
#define __STEP(_Type, op, assign, one)                       \
  __FN _Type& operator op(_Type& x) { return x assign one; }  \
  __FN _Type operator op(_Type& x, int) { const _Type old = x; x assign one; return old; }
#define __OPERATORS(_Type, pair, divide, one)                                         \
  __OPERATOR(_Type, +, +=, __hadd##pair) __OPERATOR(_Type, -, -=, __hsub##pair)        \
  __OPERATOR(_Type, *, *=, __hmul##pair) __OPERATOR(_Type, /, /=, divide)              \
  __STEP(_Type, ++, +=, one) __STEP(_Type, --, -=, one)                                \
  __FN _Type operator+(const _Type& x) { return x; }                                   \
  __FN _Type operator-(const _Type& x) { return __hneg##pair(x); }
__OPERATORS(__One, , __hdiv, __One(1.f))
__OPERATORS(__Two, 2, __h2div, __Two(1.f, 1.f))

#define __WITH_NUMBER(op, assign)                                                                                          \
  template <class Number, class = __hiploader::if_number<Number>> inline __Two operator op(const __Two& x, Number y) {     \
    return x op __Two(y);                                                                                                  \
  }                                                                                                                        \
  template <class Number, class = __hiploader::if_number<Number>> inline __Two& operator assign(__Two& x, Number y) { return x = x op y; }
__WITH_NUMBER(+, +=) __WITH_NUMBER(-, -=) __WITH_NUMBER(*, *=) __WITH_NUMBER(/, /=)

__RELATION(==, eq) __RELATION(!=, neu) __RELATION(<, lt) __RELATION(<=, le) __RELATION(>, gt) __RELATION(>=, ge)

#define __ATOMIC_ADD(name)                                                                                           \
  __FN __One name(__One* address, __One x) { return __hiploader::atomic_update(address, x, __hiploader::Add()); }    \
  __FN __Two name(__Two* address, __Two x) { return __hiploader::atomic_update(address, x, __hiploader::Add()); }
__ATOMIC_ADD(atomicAdd) __ATOMIC_ADD(unsafeAtomicAdd)

#undef __One
#undef __Two
#undef __OneRaw
#undef __TwoRaw
#undef __Format
#undef __Native
#undef __NAME
#undef __FN
#undef __FROM
#undef __BOTH_WAYS
#undef __UNARY
#undef __BINARY
#undef __TERNARY
#undef __ARITHMETIC
#undef __MATH
#undef __COMPARISON
#undef __OPERATOR
#undef __RELATION
#undef __STEP
#undef __WITH_NUMBER
#undef __OPERATORS
#undef __ATOMIC_ADD
