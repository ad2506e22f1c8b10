// What CUDA adds to the math functions that clang's headers give a kernel, and gives the host as well.
#pragma once
#include "../host_defines.h"

#define __CUDA_MIN_MAX(T, A, B)                                                                                        \
  __CUDA_BOTH T min(A a, B b) { return (T)b < (T)a ? (T)b : (T)a; }                                                    \
  __CUDA_BOTH T max(A a, B b) { return (T)b > (T)a ? (T)b : (T)a; }
#define __CUDA_INTEGER_MIN_MAX(T)                                                                                      \
  __CUDA_MIN_MAX(T, T, T) __CUDA_MIN_MAX(unsigned T, unsigned T, unsigned T)                                           \
  __CUDA_MIN_MAX(unsigned T, T, unsigned T) __CUDA_MIN_MAX(unsigned T, unsigned T, T)
#define __CUDA_FLOAT_MIN_MAX(T, A, B, suffix)                                                                          \
  __CUDA_BOTH T min(A a, B b) { return __builtin_fmin##suffix(a, b); }                                                 \
  __CUDA_BOTH T max(A a, B b) { return __builtin_fmax##suffix(a, b); }
__CUDA_INTEGER_MIN_MAX(int)
__CUDA_INTEGER_MIN_MAX(long)
__CUDA_INTEGER_MIN_MAX(long long)
__CUDA_FLOAT_MIN_MAX(float, float, float, f)
__CUDA_FLOAT_MIN_MAX(double, double, double, )
__CUDA_FLOAT_MIN_MAX(double, float, double, )
__CUDA_FLOAT_MIN_MAX(double, double, float, )
__CUDA_BOTH unsigned umin(unsigned a, unsigned b) { return min(a, b); }
__CUDA_BOTH unsigned umax(unsigned a, unsigned b) { return max(a, b); }
__CUDA_BOTH long long llmin(long long a, long long b) { return min(a, b); }
__CUDA_BOTH long long llmax(long long a, long long b) { return max(a, b); }
__CUDA_BOTH unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
__CUDA_BOTH unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

__CUDA_DEVICE float __saturatef(float x) { return x > 0 ? __builtin_fminf(x, 1) : 0; }
__CUDA_DEVICE float __tanhf(float x) { return tanhf(x); }

__CUDA_DEVICE double fdivide(double a, double b) { return a / b; }

namespace __cuda {
// The x at which `function`, which rises from `least` to `most`, is y. Each round halves the range in which it can be.
inline long double invert(long double (*function)(long double), long double least, long double most, long double y) {
  if (!(y > least && y < most)) return y == least ? -INFINITY : y == most ? INFINITY : NAN;
  long double low = -32, high = 32, middle = 0;
  for (long double at; middle != low && middle != high && (at = function(middle)) != y; middle = (low + high) / 2)
    (at < y ? low : high) = middle;
  return middle;
}
inline long double mirrored_erfc(long double x) { return erfcl(-x); }
} // namespace __cuda

// The C library lacks these. The extra precision leaves them within a unit in the last place.
#define __CUDA_HOST_MATH(name, result)                                                                                 \
  __host__ inline double name(double argument) { long double x = argument; return result; }                            \
  __host__ inline float name##f(float x) { return name(double(x)); }
__CUDA_HOST_MATH(rsqrt, 1 / sqrtl(x))
__CUDA_HOST_MATH(rcbrt, 1 / cbrtl(x))
__CUDA_HOST_MATH(normcdf, erfcl(-x * M_SQRT1_2l) / 2)
__CUDA_HOST_MATH(erfinv, __cuda::invert(erfl, -1, 1, x))
__CUDA_HOST_MATH(erfcinv, 0 - __cuda::invert(__cuda::mirrored_erfc, 0, 2, x))
__CUDA_HOST_MATH(normcdfinv, __cuda::invert(__cuda::mirrored_erfc, 0, 2, 2 * x) * M_SQRT2l)
__CUDA_HOST_MATH(erfcx, x < 100 ? expl(x * x) * erfcl(x)
                                : M_2_SQRTPIl / 2 / (x + 0.5 / (x + 1 / (x + 1.5 / (x + 2 / (x + 2.5 / x))))))
#if !__GLIBC_PREREQ(2, 41)
__CUDA_HOST_MATH(sinpi, x == rintl(x) ? copysignl(0, x) : sinl(remainderl(x, 2) * M_PIl))
__CUDA_HOST_MATH(cospi, sinl((0.5 - fabsl(remainderl(x, 2))) * M_PIl))
#endif

#define __CUDA_FOR_FLOAT(qualifier, name) qualifier float name(float x) { return name##f(x); }
__CUDA_FOR_FLOAT(__CUDA_BOTH, rsqrt)
__CUDA_FOR_FLOAT(__CUDA_BOTH, rcbrt)
__CUDA_FOR_FLOAT(__CUDA_BOTH, normcdf)
__CUDA_FOR_FLOAT(__CUDA_BOTH, sinpi)
__CUDA_FOR_FLOAT(__CUDA_BOTH, cospi)
__CUDA_FOR_FLOAT(__CUDA_BOTH, exp10)
__CUDA_FOR_FLOAT(__CUDA_BOTH, erfinv)
__CUDA_FOR_FLOAT(__CUDA_BOTH, erfcinv)
__CUDA_FOR_FLOAT(__CUDA_BOTH, erfcx)
__CUDA_FOR_FLOAT(__CUDA_BOTH, normcdfinv)
__CUDA_FOR_FLOAT(__CUDA_BOTH, j0)
__CUDA_FOR_FLOAT(__CUDA_BOTH, j1)
__CUDA_FOR_FLOAT(__CUDA_BOTH, y0)
__CUDA_FOR_FLOAT(__CUDA_BOTH, y1)
__CUDA_FOR_FLOAT(__CUDA_DEVICE, cyl_bessel_i0)
__CUDA_FOR_FLOAT(__CUDA_DEVICE, cyl_bessel_i1)
__CUDA_BOTH void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
__host__ inline void sincospi(double x, double *sine, double *cosine) { *sine = sinpi(x), *cosine = cospi(x); }
__host__ inline void sincospif(float x, float *sine, float *cosine) { *sine = sinpif(x), *cosine = cospif(x); }
__CUDA_BOTH void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }

// clang has C++98's form, which gives a float. The attribute makes this one the better match.
__CUDA_DEVICE double pow(float base, int power) __attribute__((enable_if(true, ""))) {
  return pow(double(base), power);
}
namespace std {
using ::pow;
}
