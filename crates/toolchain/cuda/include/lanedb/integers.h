// The integer intrinsics.
#pragma once
#include "../vector_types.h"

__CUDA_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
__CUDA_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__CUDA_DEVICE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__CUDA_DEVICE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__CUDA_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
__CUDA_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
__CUDA_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__CUDA_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }

__CUDA_DEVICE int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
__CUDA_DEVICE unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
__CUDA_DEVICE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
__CUDA_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
__CUDA_DEVICE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
__CUDA_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

__CUDA_DEVICE int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
__CUDA_DEVICE int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
__CUDA_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return ((long long)a + b) >> 1; }
__CUDA_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return ((long long)a + b + 1) >> 1; }
__CUDA_DEVICE unsigned __sad(int a, int b, unsigned sum) { return sum + (a < b ? unsigned(b) - a : unsigned(a) - b); }
__CUDA_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a < b ? b - a : a - b); }

namespace __cuda {
__CUDA_DEVICE unsigned long long joined(unsigned low, unsigned high) { return (unsigned long long)high << 32 | low; }
} // namespace __cuda

__CUDA_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (__cuda::joined(low, high) >> 8 * (choices >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

__CUDA_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
  return __cuda::joined(low, high) << (by < 32 ? by : 32) >> 32;
}
__CUDA_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
  return __cuda::joined(low, high) >> (by < 32 ? by : 32);
}
__CUDA_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
  return __funnelshift_lc(low, high, by % 32);
}
__CUDA_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return __funnelshift_rc(low, high, by % 32);
}

// The position of the `count`th set bit from `base` upwards, or downwards if `count` is negative.
__CUDA_DEVICE unsigned __fns(unsigned mask, unsigned base, int count) {
  if (count == 0) return mask >> base & 1 ? base : ~0u;
  for (int step = count > 0 ? 1 : -1; base < 32; base += step)
    if (mask >> base & 1 && (count -= step) == 0) return base;
  return ~0u;
}

#define __CUDA_DOT_PRODUCTS(T, Short, Byte, Shorts, Bytes)                                                             \
  __CUDA_DEVICE T __dp4a(T a, T b, T sum) {                                                                            \
    for (int at = 0; at < 32; at += 8) sum = unsigned(sum) + Byte(a >> at) * Byte(b >> at);                            \
    return sum;                                                                                                        \
  }                                                                                                                    \
  __CUDA_DEVICE T __dp2a_lo(T a, T b, T sum) {                                                                         \
    return unsigned(sum) + Short(a) * Byte(b) + Short(a >> 16) * Byte(b >> 8);                                         \
  }                                                                                                                    \
  __CUDA_DEVICE T __dp2a_hi(T a, T b, T sum) { return __dp2a_lo(a, b >> 16, sum); }                                    \
  __CUDA_DEVICE T __dp4a(Bytes a, Bytes b, T sum) {                                                                    \
    return __dp4a(__builtin_bit_cast(T, a), __builtin_bit_cast(T, b), sum);                                            \
  }                                                                                                                    \
  __CUDA_DEVICE T __dp2a_lo(Shorts a, Bytes b, T sum) { return unsigned(sum) + a.x * b.x + a.y * b.y; }                \
  __CUDA_DEVICE T __dp2a_hi(Shorts a, Bytes b, T sum) { return unsigned(sum) + a.x * b.z + a.y * b.w; }
__CUDA_DOT_PRODUCTS(int, int16_t, int8_t, short2, char4)
__CUDA_DOT_PRODUCTS(unsigned, uint16_t, uint8_t, ushort2, uchar4)
