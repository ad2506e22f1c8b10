// The bits of the two 16-bit floating-point formats.
#pragma once
#include <math.h>

#include "../cuda_runtime.h"
#include "directed.h"

namespace __cuda {
const unsigned short NOT_A_NUMBER = 0x7fff;

struct Binary16 {
  static __CUDA_BOTH float widen(unsigned short bits) {
#ifdef __CUDA_ARCH__
    return as<_Float16>(bits);
#else
    const unsigned magnitude = (bits & 0x7fffu) << 13;
    const float size =
        magnitude >= 0x1fu << 23 ? as<float>(magnitude | 0xffu << 23) : ldexpf(as<float>(magnitude), 112);
    return bits >> 15 ? -size : size;
#endif
  }

  static __CUDA_BOTH unsigned short nearest(float x) {
#ifdef __CUDA_ARCH__
    // The back end makes a product that is narrowed into a sum with +0, which loses the sign of -0.
    return as<unsigned short>(_Float16(x)) | as<unsigned>(x) >> 31 << 15;
#else
    const unsigned sign = as<unsigned>(x) >> 31 << 15;
    if (fabsf(x) >= 65520) return sign | 0x7c00;
    const int exponent = fabsf(x) < 1.f / 16384 ? -14 : ilogbf(x);
    return sign | (((exponent + 14) << 10) + int(rintf(ldexpf(fabsf(x), 10 - exponent))));
#endif
  }
};

struct Brain16 {
  static __CUDA_BOTH float widen(unsigned short bits) { return as<float>(unsigned(bits) << 16); }
  static __CUDA_BOTH unsigned short nearest(float x) {
    return (as<unsigned>(x) + 0x7fff + (as<unsigned>(x) >> 16 & 1)) >> 16;
  }
};

template <class Format> __CUDA_BOTH unsigned short narrow(float x, Rounding mode = rn) {
  if (x != x) return NOT_A_NUMBER;
  const unsigned short bits = Format::nearest(x);
  return mode == rn ? bits : redirect(bits, bits >> 15, double(x) - Format::widen(bits), mode);
}

// An inexact result is first rounded to a float whose last bit is 1, after which a second rounding does no harm.
__CUDA_BOTH float to_odd(float nearest, double error) {
  return error < 0 || error > 0 ? as<float>(as<int>(redirect(nearest, error, rz)) | 1) : nearest;
}
__CUDA_BOTH float to_odd(double x) { return to_odd(float(x), x - float(x)); }
template <class Integer> __CUDA_BOTH float integer_to_odd(Integer x) {
  return to_odd(float(x), difference(x, float(x)));
}

// `a * b + c`, for operands whose product is exact.
__CUDA_BOTH float fused_to_odd(double a, double b, double c) {
  const double product = a * b, sum = product + c, part = sum - product;
  return to_odd(float(sum), (sum - float(sum)) + ((product - (sum - part)) + (c - part)));
}
} // namespace __cuda
