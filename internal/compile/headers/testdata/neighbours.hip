// The device library beside the standard library, and beside a program's own versions of its
// functions. Each assertion is on a type, which tells whose function was chosen.
#include <assert.h>
#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <complex>
#include <functional>
#include <numeric>

#include <hip/hip_bf16.h>
#include <hip/hip_complex.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_math_constants.h>
#include <hip/hip_runtime.h>

using namespace std;

#define HAS_TYPE(Type, ...) static_assert(is_same<decltype(__VA_ARGS__), Type>::value, #__VA_ARGS__)

HAS_TYPE(float, max(1.f, 2.f));
HAS_TYPE(double, min(1.f, 2.0));
HAS_TYPE(unsigned, min(1, 2u));
HAS_TYPE(const long&, min<long>(1, 2));
HAS_TYPE(float, sqrt(1.f) + pow(1.f, 2.f) + abs(1.f) + rsqrt(1.f) + exp10(1.f) + __expf(1));
HAS_TYPE(double, sqrt(2));
HAS_TYPE(bool, isnan(1.f));
HAS_TYPE(float, abs(complex<float>()) + norm(complex<float>()));

struct Mine {};
Mine operator*(float2, float2);
Mine operator+(half, half);
Mine atomicAdd(double*, double);
Mine __shfl_down(double, int);
Mine norm3df(float, float, float);
template <class T> Mine __ldg(const T*);

HAS_TYPE(Mine, float2() * float2());
HAS_TYPE(float2, float2() * 2);
HAS_TYPE(Mine, half() + half());
HAS_TYPE(Mine, atomicAdd((double*)0, 1));
HAS_TYPE(float, atomicAdd((float*)0, 1));
HAS_TYPE(Mine, __shfl_down(1.0, 1));
HAS_TYPE(Mine, norm3df(1, 2, 3));
HAS_TYPE(Mine, __ldg((const int*)0));

static_assert(is_trivial<half2>::value && is_aggregate<float4>::value, "they can be in unions and in shared memory");
