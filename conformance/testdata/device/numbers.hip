#include <hip/hip_complex.h>

#include <cfloat>
#include <climits>

#include "expect.h"

__global__ void bit_counts(Report* report) {
  EXPECT(__popc(opaque(0xf00fu)), 8);
  EXPECT(__popcll(opaque(~0ull)), 64);
  EXPECT(__clz(opaque(0)), 32);
  EXPECT(__clz(opaque(-1)), 0);
  EXPECT(__clzll(opaque(0ll)), 64);
  EXPECT(__clzll(opaque(1ll << 40)), 23);
  EXPECT(__ffs(opaque(0)), 0);
  EXPECT(__ffsll(opaque(1ll << 40)), 41);
  EXPECT(__brev(opaque(0x12345678u)), 0x1e6a2c48);
  EXPECT(__brevll(opaque(6ull)), 3ull << 61);
  EXPECT(__byte_perm(opaque(0x33221100u), 0x77665544, 0x0572), 0x00557722);
  EXPECT(__funnelshift_l(opaque(0xab000000u), 0x12345678, 40), 0x345678ab);
  EXPECT(__funnelshift_r(opaque(0xab000000u), 0x12345678, 8), 0x78ab0000);
  EXPECT(__funnelshift_lc(opaque(1u), 2, 40), 1);
  EXPECT(__funnelshift_rc(opaque(1u), 2, 40), 2);
}

__global__ void wide_integers(Report* report) {
  EXPECT(__mul24(opaque(0x7fffffff), 3), -3);
  EXPECT(__umul24(opaque(0x1000002u), 3), 6);
  EXPECT(__mulhi(opaque(-2), INT_MAX), -1);
  EXPECT(__umulhi(opaque(~0u), ~0u), ~0u - 1);
  EXPECT(__mul64hi(opaque(LLONG_MIN), 4), -2);
  EXPECT(__umul64hi(opaque(~0ull), 16), 15);
  EXPECT(__sad(opaque(-3), 4, 10), 17);
  EXPECT(__usad(opaque(3u), ~0u, 0), ~0u - 3);
  EXPECT(min(opaque(-1), 1), -1);
  EXPECT(max(opaque(1ll << 40), 2ll), 1ll << 40);
  EXPECT(abs(opaque(-(1ll << 40))), 1ll << 40);
#ifndef __AMDGCN__
  EXPECT(min(opaque(-1), 1u), 1);
  EXPECT(__hadd(opaque(INT_MAX), INT_MAX - 1), INT_MAX - 1);
  EXPECT(__rhadd(opaque(-3), 0), -1);
  EXPECT(__urhadd(opaque(~0u), ~0u - 1), ~0u);
  EXPECT(__dp4a(opaque(0x01ff0203), 0x05040302, 100), 113);
  EXPECT(__dp2a_hi(opaque(0x00020003u), 0x05040000u, 1u), 23);
  EXPECT(__fns(opaque(0xb4u), 3, 2), 5);
  EXPECT(__fns(opaque(0xb4u), 3, -2), ~0u);
#endif
}

#ifndef __AMDGCN__
__global__ void packed_integers(Report* report) {
  const unsigned x = opaque(0x7f80ff01u), y = 0x01ff0102;
  EXPECT(__vadd4(x, y), 0x807f0003);
  EXPECT(__vaddss4(x, y), 0x7f800003);
  EXPECT(__vaddus4(x, y), 0x80ffff03);
  EXPECT(__vsubus2(y, x), 0);
  EXPECT(__vabsdiffs4(x, y), 0x7e7f0201);
  EXPECT(__vabsss4(x), 0x7f7f0101);
  EXPECT(__vavgs4(x, y), 0x40bf0002);
  EXPECT(__vcmplts2(x, y), 0x0000ffff);
  EXPECT(__vsetgtu4(x, y), 0x01000100);
  EXPECT(__vsadu4(x, y), 0x7e + 0x7f + 0xfe + 1);
}
#endif

__global__ void conversions(Report* report) {
  EXPECT(__float2int_rn(opaque(2.5f)), 2);
  EXPECT(__float2int_rn(opaque(-3.5f)), -4);
  EXPECT(__float2int_rz(opaque(-2.9f)), -2);
  EXPECT(__float2int_ru(opaque(-2.9f)), -2);
  EXPECT(__float2int_rd(opaque(-2.1f)), -3);
  EXPECT(__double2hiint(opaque(-2.0)), 0xc0000000);
  EXPECT(__hiloint2double(opaque(0x3ff00000), 1), 1 + DBL_EPSILON);
  EXPECT(__int_as_float(opaque(0x3fc00000)), 1.5);
  EXPECT(__saturatef(opaque(1.5f)), 1);
  EXPECT(__saturatef(opaque(-1.5f)), 0);
#ifndef __AMDGCN__
  EXPECT(__saturatef(opaque(NAN)), 0);
  EXPECT(__float2int_rn(opaque(3e9f)), INT_MAX);
  EXPECT(__float2int_rz(opaque(-INFINITY)), INT_MIN);
  EXPECT(__float2int_rz(opaque(NAN)), 0);
  EXPECT(__float2uint_rn(opaque(-7.f)), 0);
  EXPECT(__float2uint_rz(opaque(5e9f)), UINT_MAX);
  EXPECT(__float2ll_rn(opaque(1e19f)), LLONG_MAX);
  EXPECT(lround(opaque(-2.5)), -3);
  EXPECT(normcdfinvf(opaque(0.5f)), 0);
  EXPECT(__float2ll_rn(opaque(NAN)), LLONG_MIN);
  EXPECT(__double2int_rn(opaque(double(NAN))), INT_MIN);
  EXPECT(__double2ull_ru(opaque(1e30)), ULLONG_MAX);
  EXPECT(__int2float_rz(opaque(INT_MAX)), 2147483520.f);
  EXPECT(__int2float_ru(opaque(16777217)), 16777218.f);
  EXPECT(__int2float_rn(opaque(16777217)), 16777216.f);
  EXPECT(__ull2double_rd(opaque(ULLONG_MAX)), 18446744073709549568.0);
  EXPECT(__double2float_rz(opaque(1e300)), FLT_MAX);
  EXPECT(__double2float_ru(opaque(1e-300)), __int_as_float(1));
#endif
}

__global__ void rounding(Report* report) {
  const float one = opaque(1.f), above = opaque(1 + FLT_EPSILON), below = opaque(1 - FLT_EPSILON);
  EXPECT(__fmaf_rn(above, below, -1), -FLT_EPSILON * FLT_EPSILON);
  EXPECT(roundf(opaque(-2.5f)), -3);
  EXPECT(rintf(opaque(-0.5f)), -0.0);
  EXPECT(__fsqrt_rn(opaque(4.f)), 2);
#ifndef __AMDGCN__
  EXPECT(__fmul_rn(above, below) - one, 0);
  EXPECT(__fadd_rn(above * below, -one), 0);
  EXPECT(__fadd_ru(one, 1e-20f), above);
  EXPECT(__fadd_rz(one, -1e-20f), 1 - FLT_EPSILON / 2);
  EXPECT(__fsub_rd(one, one), -0.0);
  EXPECT(__fmul_rd(above, below), 1 - FLT_EPSILON / 2);
  EXPECT(__fmul_rd(one, 0), 0);
  EXPECT(__fmul_rn(one, -0.f), -0.0);
  EXPECT(__fmaf_ru(above, above, 0), 1 + 3 * FLT_EPSILON);
  EXPECT(__float_as_uint(__fdiv_rd(one, 3)), 0x3eaaaaaa);
  EXPECT(__float_as_uint(__frcp_ru(3 * one)), 0x3eaaaaab);
  EXPECT(__float_as_uint(__fsqrt_ru(2 * one)), 0x3fb504f4);
  EXPECT(__dadd_ru(one, 1e-300), 1 + DBL_EPSILON);
  EXPECT(one + 1e-20f, 1);
#endif
}

__global__ void special_values(Report* report) {
  const float nan = opaque(NAN), zero = opaque(0.f), infinity = opaque(INFINITY);
  EXPECT(fmaxf(nan, -1), -1);
  EXPECT(fminf(1, nan), 1);
  EXPECT(max(nan, 2.f), 2);
  EXPECT(min(2.0, double(nan)), 2);
  EXPECT(fmaxf(-zero, zero), 0.0);
  EXPECT(fminf(zero, -zero), -0.0);
  EXPECT_TRUE(isnan(nan) && isinf(-infinity) && isfinite(zero) && signbit(-zero));
  EXPECT(expf(-infinity), 0);
  EXPECT(expf(opaque(89.f)), INFINITY);
  EXPECT(expf(zero), 1);
  EXPECT_TRUE(isnan(expf(nan)) && isnan(logf(nan)) && isnan(logf(zero - 1)));
  EXPECT(logf(zero), -INFINITY);
  EXPECT(logf(zero + 1), 0);
  EXPECT(logf(infinity), INFINITY);
  EXPECT(rsqrtf(zero), INFINITY);
  EXPECT(sinpif(zero + 3), 0);
  EXPECT(cospi(zero + 2.5), 0);
  EXPECT(erfinvf(zero - 1), -INFINITY);
  EXPECT(erfcinv(zero + 0.0), INFINITY);
  EXPECT_TRUE(isnan(erfinv(zero + 1.5)));
  EXPECT(abs(zero - 1.5f), 1.5);
  EXPECT(sizeof sqrt(zero), sizeof(float));
  EXPECT(sizeof pow(zero, zero), sizeof(float));
#ifndef __AMDGCN__
  EXPECT_TRUE(isnan(__powf(zero - 2, opaque(2.f))));
  EXPECT(__fdividef(opaque(FLT_MAX), opaque(FLT_MAX)), 0);
#endif
}

__global__ void fast_intrinsics(Report* report) {
  const float x = (rank() - 64.f) / 21;
  EXPECT_TRUE(fabs(__sinf(x) - sin(double(x))) < 2e-6 && fabs(__cosf(x) - cos(double(x))) < 2e-6);
  EXPECT_TRUE(fabs(__logf(__expf(x)) - x) < 4e-6 && fabs(__powf(3, x) / pow(3.0, double(x)) - 1) < 4e-6);
}

__global__ void vectors(Report* report) {
  EXPECT(sizeof(float3), 12);
  EXPECT(alignof(float4), 16);
  EXPECT(alignof(uchar4), 4);
  EXPECT(alignof(double2), 16);
  float4 v = make_float4(opaque(1.f), 2, 3, 4);
  EXPECT_TRUE(2.f * v - v / 2.f == make_float4(1.5, 3, 4.5, 6));
  v += v * v;
  EXPECT_TRUE(-v == make_float4(-2, -6, -12, -20));
  EXPECT_TRUE(v != make_float4(2, 6, 12, 21));
  EXPECT(((make_int2(opaque(5), 6) << 1) % 7).y, 5);
  EXPECT((make_uchar2(opaque(200), 0) + make_uchar2(100, 0)).x, 44);
}

__global__ void complex_numbers(Report* report) {
  const hipDoubleComplex a = make_hipDoubleComplex(opaque(3.0), 4), b = make_hipDoubleComplex(1, -1);
  EXPECT(hipCabs(a), 5);
  EXPECT(hipCreal(hipCmul(a, b)), 7);
  EXPECT(hipCimag(hipCdiv(a, b)), 3.5);
  EXPECT(hipCimag(hipCfma(a, b, hipConj(a))), -3);
  EXPECT(hipCrealf(hipComplexDoubleToFloat(hipCsub(a, b))), 2);
}

__global__ void clocks_advance(Report* report) {
  const long long start = clock64();
  for (int tries = 0; tries < 1000000 && clock64() == start; tries++) {
  }
  EXPECT_TRUE(clock64() > start);
}
