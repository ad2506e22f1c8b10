// Turns a result that was rounded to the nearest value into one that is rounded in a direction.
#pragma once
#include "../host_defines.h"

namespace __cuda {
// The suffixes of the intrinsics: to the nearest, towards zero, up and down.
enum Rounding { rn, rz, ru, rd };

// `bits` are those of a floating-point number with this sign. Only the sign of `error` counts, which is the exact
// result minus that number.
template <class Bits, class Error> __CUDA_BOTH Bits redirect(Bits bits, bool is_negative, Error error, Rounding mode) {
  if (mode == rn || !(error < 0 || error > 0)) return bits;
  const bool wants_larger = mode == (is_negative ? rd : ru), is_too_small = (error < 0) == is_negative;
  return wants_larger == is_too_small ? bits + (wants_larger ? 1 : -1) : bits;
}

template <class To, class From> __CUDA_BOTH To as(From from) {
  static_assert(sizeof(To) == sizeof(From), "a reinterpretation keeps the size");
  To to;
  __builtin_memcpy((void *)&to, &from, sizeof to);
  return to;
}

template <class Error> __CUDA_BOTH float redirect(float nearest, Error error, Rounding mode) {
  return as<float>(redirect(as<int>(nearest), as<int>(nearest) < 0, error, mode));
}
template <class Error> __CUDA_BOTH double redirect(double nearest, Error error, Rounding mode) {
  return as<double>(redirect(as<long>(nearest), as<long>(nearest) < 0, error, mode));
}

// A floating-point number as an integer. It saturates, and a NaN gives 0, or in 64 bits the top bit alone.
template <class Integer>
__CUDA_BOTH Integer to_integer(double x, Rounding mode, bool nan_is_zero = sizeof(Integer) < 8) {
  const int bits = 8 * sizeof(Integer);
  const Integer top = Integer(1ull << (bits - 1)), lowest = top < 0 ? top : 0, highest = ~lowest;
  x = mode == rn   ? __builtin_rint(x)
      : mode == rz ? __builtin_trunc(x)
      : mode == ru ? __builtin_ceil(x)
                   : __builtin_floor(x);
  return x != x ? (nan_is_zero ? 0 : top) : x <= lowest ? lowest : x >= double(highest) ? highest : Integer(x);
}

// An integer of up to 64 bits, minus a floating-point number that is near it.
template <class Integer> __CUDA_BOTH double difference(Integer exact, double near) {
  const Integer low = exact & 0xfff;
  return (double(exact - low) - near) + double(low);
}
} // namespace __cuda

#define __CUDA_ROUNDINGS(define, ...)                                                                                  \
  define(rn, __VA_ARGS__) define(rz, __VA_ARGS__) define(ru, __VA_ARGS__) define(rd, __VA_ARGS__)
