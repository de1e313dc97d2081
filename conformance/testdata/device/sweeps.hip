#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

__device__ int index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void widen_half(float* out, const __half* in) { out[index()] = in[index()]; }
__global__ void round_to_half(__half* out, const float* in) { out[index()] = __float2half(in[index()]); }
__global__ void round_to_bfloat16(__hip_bfloat16* out, const float* in) { out[index()] = __float2bfloat16(in[index()]); }

// The order is that of the Go test's table.
#define FUNCTIONS(f)                                                                                              \
  exp##f(x), log##f(x), tanh##f(x), sin##f(x), cos##f(x), pow##f(x, x), rsqrt##f(x), rcbrt##f(x), sinpi##f(x),    \
      cospi##f(x), erfinv##f(x), erfcinv##f(x), erfcx##f(x), normcdf##f(x), normcdfinv##f(x), rhypot##f(x, 2),    \
      norm3d##f(x, 1, 2), cyl_bessel_i0##f(x), cyl_bessel_i1##f(x), exp2##f(x), exp10##f(x),    \
      log2##f(x), log10##f(x)

__global__ void float_math(float* out, const float* in, int function) {
  const float x = in[index()], results[] = {FUNCTIONS(f)};
  out[index()] = results[function];
}

__global__ void double_math(double* out, const double* in, int function) {
  const double x = in[index()], results[] = {FUNCTIONS()};
  out[index()] = results[function];
}
