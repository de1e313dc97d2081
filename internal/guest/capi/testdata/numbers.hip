// The narrow floating-point types, in host code and in kernels.
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp8.h>
#include <hip/hip_math_constants.h>

#include "check.h"

template <class Function> __global__ void evaluate(float* result, Function function) { *result = function(); }

template <class Function> float inKernel(Function function) {
  float *result, got = -1;
  OK(hipMalloc(&result, sizeof got));
  evaluate<<<1, 1>>>(result, function);
  OK(hipMemcpy(&got, result, sizeof got, hipMemcpyDeviceToHost));
  return got;
}

// Every number comes back as it was, and a value halfway to the next goes to the even one.
template <class Fp8> void checkFp8(float least, float largest, int numbers) {
  Fp8 x, next;
  int finite = 0;
  for (int bits = 0; bits < 256; bits++) {
    x.__x = bits, next.__x = bits + 1;
    if (!std::isfinite(float(x))) continue;
    finite++;
    GIVES(bits, Fp8(float(x)).__x);
    if (fabsf(x) == largest) continue;
    const double halfway = (double(float(x)) + float(next)) / 2;
    GIVES(bits + bits % 2, Fp8(halfway).__x);
    GIVES(bits + 1, Fp8(halfway * (1 + 0x1p-40)).__x);
  }
  GIVES(numbers, finite);
  x.__x = 1;
  EXPECT(float(x) == least && float(Fp8(1e9f)) == largest && float(Fp8(-INFINITY)) == -largest && std::isnan(float(Fp8(NAN))));
}

CHECK(fp8) {
  checkFp8<__hip_fp8_e4m3>(0x1p-9f, 448, 254);
  checkFp8<__hip_fp8_e5m2>(0x1p-16f, 57344, 248);
  checkFp8<__hip_fp8_e4m3_fnuz>(0x1p-10f, 240, 255);
  checkFp8<__hip_fp8_e5m2_fnuz>(0x1p-17f, 57344, 255);
  GIVES(0xfc, __hip_cvt_float_to_fp8(-1e9f, __HIP_NOSAT, __HIP_E5M2));
  GIVES(0x80, __hip_cvt_float_to_fp8(1e9f, __HIP_NOSAT, __HIP_E4M3_FNUZ));
  GIVES(0, __hip_fp8_e4m3_fnuz(-0.f).__x);
  GIVES(127, static_cast<signed char>(__hip_fp8_e4m3(448)));
  GIVES(0x48444038, __hip_fp8x4_e4m3(make_float4(1, 2, 3, 4)).__x);
  GIVES(20, inKernel([] __device__ { return float2(__hip_fp8x2_e4m3(make_float2(1, 21))).y; }));
}

CHECK(olderBfloat16) {
  GIVES(0x4135, hip_bfloat16::round_to_bfloat16(11.3f).data);
  GIVES(0x4134, hip_bfloat16(11.3f, hip_bfloat16::truncate).data);
  GIVES(256, inKernel([] __device__ { return float(hip_bfloat16(256.f) + hip_bfloat16(1.f)); }));
  GIVES(257, inKernel([] __device__ { return hip_bfloat16(256.f) + 1.f; }));
  GIVES(3, inKernel([] __device__ { return __bfloat162float(hip_bfloat16(__float2bfloat16(3))); }));
}

CHECK(halves) {
  GIVES(10, inKernel([] __device__ {
    const float2 infinite = __half22float2(__hisinf2(__floats2half2_rn(-INFINITY, 1)));
    return 10 * infinite.x + infinite.y;
  }));
  EXPECT(HIP_TWO_TO_52 == 1ULL << 52 && make_int2(3, 3) == 3 && make_int2(3, 4) != 3);
#ifdef __HIPLOADER_CPU__
  __half2 pair = __floats2half2_rn(6, 8);
  pair /= 2;
  EXPECT(pair == __floats2half2_rn(3, 4));
  GIVES(2048, float(fma(_Float16(2048), _Float16(1), _Float16(1))));
  GIVES(2049, fma(_Float16(2048), _Float16(1), 1));
  GIVES(-1 * 3 + 2 * 4 + 5, amd_mixed_dot(make_short2(-1, 2), make_short2(3, 4), 5, false));
  GIVES(INT_MAX, amd_mixed_dot(make_char4(1, 1, 1, 1), make_char4(1, 1, 1, 1), INT_MAX - 1, true));
#endif
}
