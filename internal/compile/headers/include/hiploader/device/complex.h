// Complex numbers, held in float2 and double2.
#pragma once
#pragma GCC system_header

#include "../device.h"

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

// Division scales its operands first, so that their squares do not overflow.
#define __HIPLOADER_COMPLEX(Complex, _Real, f)                                                                           \
  __HIPLOADER_FUNCTION Complex make_##Complex(_Real x, _Real y) { return {x, y}; }                                        \
  __HIPLOADER_FUNCTION _Real cuCreal##f(Complex a) { return a.x; }                                                       \
  __HIPLOADER_FUNCTION _Real cuCimag##f(Complex a) { return a.y; }                                                       \
  __HIPLOADER_FUNCTION _Real cuCabs##f(Complex a) { return hypot##f(a.x, a.y); }                                         \
  __HIPLOADER_FUNCTION Complex cuConj##f(Complex a) { return {a.x, -a.y}; }                                             \
  __HIPLOADER_FUNCTION Complex cuCadd##f(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }                       \
  __HIPLOADER_FUNCTION Complex cuCsub##f(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }                       \
  __HIPLOADER_FUNCTION Complex cuCmul##f(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  __HIPLOADER_FUNCTION Complex cuCfma##f(Complex a, Complex b, Complex c) { return cuCadd##f(cuCmul##f(a, b), c); }     \
  __HIPLOADER_FUNCTION Complex cuCdiv##f(Complex a, Complex b) {                                                        \
    const _Real scale = 1 / (fabs(b.x) + fabs(b.y));                                                                     \
    a = {a.x * scale, a.y * scale}, b = {b.x * scale, b.y * scale};                                                     \
    const Complex product = cuCmul##f(a, cuConj##f(b));                                                                 \
    const _Real inverse = 1 / (b.x * b.x + b.y * b.y);                                                                   \
    return {product.x * inverse, product.y * inverse};                                                                  \
  }
__HIPLOADER_COMPLEX(cuFloatComplex, float, f)
__HIPLOADER_COMPLEX(cuDoubleComplex, double, )

__HIPLOADER_FUNCTION cuComplex make_cuComplex(float x, float y) { return {x, y}; }
__HIPLOADER_FUNCTION cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
__HIPLOADER_FUNCTION cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }
