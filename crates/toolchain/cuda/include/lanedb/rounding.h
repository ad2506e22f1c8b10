// The intrinsics that name their rounding, and those that reinterpret bits.
#pragma once
#include "directed.h"

// These must round twice where a multiplication and an addition would otherwise be fused.
#define __CUDA_UNFUSED _Pragma("clang fp contract(off) reassociate(off) reciprocal(off)")

namespace __cuda {
// The operands are scaled to about 1, so that the error can't underflow.
template <class T> __CUDA_DEVICE T quotient(T a, T b, Rounding mode) {
  T nearest = T(double(a) / b);
  if (mode == rn || b == 0 || !isfinite(a) || !isfinite(b)) return nearest;
  int up, down;
  double top = frexp(double(a), &up), bottom = frexp(double(b), &down);
  return redirect(nearest, fma(-ldexp(double(nearest), down - up), bottom, top) * bottom, mode);
}

template <class T> __CUDA_DEVICE T root(T x, Rounding mode) {
  T nearest = T(sqrt(double(x)));
  if (mode == rn || !(x > 0) || !isfinite(x)) return nearest;
  int exponent;
  double scaled = frexp(double(nearest), &exponent);
  return redirect(nearest, fma(-scaled, scaled, ldexp(double(x), -2 * exponent)), mode);
}
} // namespace __cuda

#define __CUDA_DIRECTED(mode, amd_mode, T, letter, fused, bits)                                                        \
  __CUDA_DEVICE T __##letter##add_##mode(T a, T b) { return __ocml_add_##amd_mode##_f##bits(a, b); }                   \
  __CUDA_DEVICE T __##letter##sub_##mode(T a, T b) { return __ocml_sub_##amd_mode##_f##bits(a, b); }                   \
  __CUDA_DEVICE T __##letter##mul_##mode(T a, T b) { return __ocml_mul_##amd_mode##_f##bits(a, b); }                   \
  __CUDA_DEVICE T __##fused##_##mode(T a, T b, T c) { return __ocml_fma_##amd_mode##_f##bits(a, b, c); }
#define __CUDA_DIVISIONS(mode, T, letter)                                                                              \
  __CUDA_DEVICE T __##letter##div_##mode(T a, T b) { return __cuda::quotient(a, b, __cuda::mode); }                    \
  __CUDA_DEVICE T __##letter##rcp_##mode(T x) { return __cuda::quotient(T(1), x, __cuda::mode); }                      \
  __CUDA_DEVICE T __##letter##sqrt_##mode(T x) { return __cuda::root(x, __cuda::mode); }
#define __CUDA_ARITHMETIC(T, letter, fused, bits)                                                                      \
  __CUDA_DEVICE T __##letter##add_rn(T a, T b) { __CUDA_UNFUSED return a + b; }                                        \
  __CUDA_DEVICE T __##letter##sub_rn(T a, T b) { __CUDA_UNFUSED return a - b; }                                        \
  __CUDA_DEVICE T __##letter##mul_rn(T a, T b) { __CUDA_UNFUSED return a * b; }                                        \
  __CUDA_DIRECTED(rz, rtz, T, letter, fused, bits) __CUDA_DIRECTED(ru, rtp, T, letter, fused, bits)                    \
  __CUDA_DIRECTED(rd, rtn, T, letter, fused, bits) __CUDA_ROUNDINGS(__CUDA_DIVISIONS, T, letter)
__CUDA_ARITHMETIC(float, f, fmaf, 32)
__CUDA_ARITHMETIC(double, d, fma, 64)
__CUDA_DEVICE float __frsqrt_rn(float x) { return 1 / sqrt(double(x)); }

#define __CUDA_FUSED(mode, unused)                                                                                     \
  __CUDA_DEVICE float __fmaf_ieee_##mode(float a, float b, float c) { return __fmaf_##mode(a, b, c); }                 \
  __CUDA_DEVICE float __double2float_##mode(double x) { return __cuda::redirect(float(x), x - float(x), __cuda::mode); }
__CUDA_ROUNDINGS(__CUDA_FUSED, )

#define __CUDA_CONVERSION(mode, T, Integer, name)                                                                      \
  __CUDA_DEVICE Integer __##T##2##name##_##mode(T x) {                                                                 \
    return __cuda::to_integer<Integer>(x, __cuda::mode, sizeof(T) + sizeof(Integer) == 8);                             \
  }                                                                                                                    \
  __CUDA_DEVICE T __##name##2##T##_##mode(Integer x) {                                                                 \
    return __cuda::redirect(T(x), __cuda::difference(x, T(x)), __cuda::mode);                                          \
  }
#define __CUDA_CONVERSIONS(Integer, name)                                                                              \
  __CUDA_ROUNDINGS(__CUDA_CONVERSION, float, Integer, name) __CUDA_ROUNDINGS(__CUDA_CONVERSION, double, Integer, name)
__CUDA_CONVERSIONS(int, int)
__CUDA_CONVERSIONS(unsigned, uint)
__CUDA_CONVERSIONS(long long, ll)
__CUDA_CONVERSIONS(unsigned long long, ull)

__CUDA_DEVICE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__CUDA_DEVICE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__CUDA_DEVICE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__CUDA_DEVICE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
__CUDA_DEVICE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
__CUDA_DEVICE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
__CUDA_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
__CUDA_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__CUDA_DEVICE double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}
