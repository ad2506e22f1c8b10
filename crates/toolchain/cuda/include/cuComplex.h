/* Complex numbers, for C and C++. */
#pragma once
#include <math.h>

#include "vector_types.h"

typedef float2 cuFloatComplex;
typedef double2 cuDoubleComplex;
typedef cuFloatComplex cuComplex;

#define __CUDA_COMPLEX(C, T, f)                                                                                        \
  static __CUDA_BOTH C make_##C(T real, T imaginary) { return make_##T##2(real, imaginary); }                          \
  static __CUDA_BOTH T cuCreal##f(C z) { return z.x; }                                                                 \
  static __CUDA_BOTH T cuCimag##f(C z) { return z.y; }                                                                 \
  static __CUDA_BOTH T cuCabs##f(C z) { return hypot##f(z.x, z.y); }                                                   \
  static __CUDA_BOTH C cuConj##f(C z) { return make_##C(z.x, -z.y); }                                                  \
  static __CUDA_BOTH C cuCadd##f(C a, C b) { return make_##C(a.x + b.x, a.y + b.y); }                                  \
  static __CUDA_BOTH C cuCsub##f(C a, C b) { return make_##C(a.x - b.x, a.y - b.y); }                                  \
  static __CUDA_BOTH C cuCmul##f(C a, C b) { return make_##C(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }          \
  static __CUDA_BOTH C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }                              \
  static __CUDA_BOTH C cuCdiv##f(C a, C b) {                                                                           \
    T size = cuCabs##f(b);                                                                                             \
    return cuCmul##f(make_##C(a.x / size, a.y / size), make_##C(b.x / size, -b.y / size));                             \
  }
__CUDA_COMPLEX(cuFloatComplex, float, f)
__CUDA_COMPLEX(cuDoubleComplex, double, )
#undef __CUDA_COMPLEX

static __CUDA_BOTH cuComplex make_cuComplex(float real, float imaginary) { return make_float2(real, imaginary); }
static __CUDA_BOTH cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return make_double2(z.x, z.y); }
static __CUDA_BOTH cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) {
  return make_float2((float)z.x, (float)z.y);
}
