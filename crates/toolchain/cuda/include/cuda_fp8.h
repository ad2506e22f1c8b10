// The two 8-bit floating-point types, which are for storage and have only conversions.
#pragma once
#include "cuda_bf16.h"
#include "cuda_fp16.h"

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

__CUDA_BOTH __nv_fp8_storage_t __nv_cvt_double_to_fp8(double x, __nv_saturation_t saturation,
                                                      __nv_fp8_interpretation_t format) {
  const bool is_e4m3 = format == __NV_E4M3;
  const int fraction = is_e4m3 ? 3 : 2, lowest = is_e4m3 ? -6 : -14, largest = is_e4m3 ? 0x7e : 0x7b;
  if (x != x) return 0x7f;
  const double size = fmin(fabs(x), 1e6);
  const int exponent = size < ldexp(1., lowest) ? lowest : ilogb(size), sign = __builtin_signbit(x) ? 0x80 : 0;
  const int bits = ((exponent - lowest) << fraction) + int(rint(ldexp(size, fraction - exponent)));
  // After the largest number comes infinity, or in E4M3 the NaN.
  return sign | (bits <= largest ? bits : largest + (saturation == __NV_NOSAT));
}

__CUDA_BOTH __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x, __nv_fp8_interpretation_t format) {
  if (format == __NV_E5M2) return {(unsigned short)(x << 8)};
  if ((x & 0x7f) == 0x7f) return {__cuda::NOT_A_NUMBER};
  return __half(256 * __cuda::Binary16::widen((x & 0x80) << 8 | (x & 0x7f) << 7));
}

__CUDA_BOTH __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t x, __nv_fp8_interpretation_t format) {
  return {__nv_cvt_fp8_to_halfraw(x, format).x, __nv_cvt_fp8_to_halfraw(x >> 8, format).x};
}

#define __CUDA_TO_FP8(name, One, Two, wide, pair)                                                                      \
  __CUDA_BOTH __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(One x, __nv_saturation_t saturation,                         \
                                                          __nv_fp8_interpretation_t format) {                          \
    return __nv_cvt_double_to_fp8(float(wide(x)), saturation, format);                                                 \
  }                                                                                                                    \
  __CUDA_BOTH __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(Two x, __nv_saturation_t saturation,                    \
                                                               __nv_fp8_interpretation_t format) {                     \
    return __nv_cvt_##name##_to_fp8(pair(x).x, saturation, format) |                                                   \
           __nv_cvt_##name##_to_fp8(pair(x).y, saturation, format) << 8;                                               \
  }
__CUDA_TO_FP8(float, float, float2, float, float2)
__CUDA_TO_FP8(halfraw, __half_raw, __half2_raw, __half, __half2)
__CUDA_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat162_raw, __nv_bfloat16, __nv_bfloat162)
#undef __CUDA_TO_FP8

#define __CUDA_FP8(name, format)                                                                                       \
  struct __nv_fp8_##name {                                                                                             \
    __nv_fp8_storage_t __x;                                                                                            \
    __nv_fp8_##name() = default;                                                                                       \
    template <class T, class = decltype(double(T()))>                                                                  \
    __CUDA_BOTH explicit __nv_fp8_##name(T x) : __x(__nv_cvt_double_to_fp8(double(x), __NV_SATFINITE, format)) {}      \
    template <class T, class = decltype(T(1.f))> __CUDA_BOTH explicit operator T() const {                             \
      return T(float(__half(__nv_cvt_fp8_to_halfraw(__x, format))));                                                   \
    }                                                                                                                  \
  };                                                                                                                   \
  struct __nv_fp8x2_##name {                                                                                           \
    __nv_fp8x2_storage_t __x;                                                                                          \
    __nv_fp8x2_##name() = default;                                                                                     \
    __CUDA_BOTH explicit __nv_fp8x2_##name(float2 x) : __x(__nv_cvt_float2_to_fp8x2(x, __NV_SATFINITE, format)) {}     \
    __CUDA_BOTH explicit __nv_fp8x2_##name(__half2 x) : __nv_fp8x2_##name(__half22float2(x)) {}                        \
    __CUDA_BOTH explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }                  \
    __CUDA_BOTH explicit operator float2() const { return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, format)); }   \
  };                                                                                                                   \
  struct __nv_fp8x4_##name {                                                                                           \
    __nv_fp8x4_storage_t __x;                                                                                          \
    __nv_fp8x4_##name() = default;                                                                                     \
    __CUDA_BOTH explicit __nv_fp8x4_##name(float4 x)                                                                   \
        : __x(__nv_fp8x2_##name(float2{x.x, x.y}).__x | unsigned(__nv_fp8x2_##name(float2{x.z, x.w}).__x) << 16) {}    \
    __CUDA_BOTH explicit operator float4() const {                                                                     \
      const __half2 low = __nv_cvt_fp8x2_to_halfraw2(__x, format),                                                     \
                    high = __nv_cvt_fp8x2_to_halfraw2(__x >> 16, format);                                              \
      return {low.x, low.y, high.x, high.y};                                                                           \
    }                                                                                                                  \
  };
__CUDA_FP8(e4m3, __NV_E4M3)
__CUDA_FP8(e5m2, __NV_E5M2)
#undef __CUDA_FP8
