/* The built-in vector types, with the alignments that CUDA's programming guide lists. */
#pragma once
#include "host_defines.h"

#define __CUDA_VECTORS(name, T)                                                                                        \
  typedef struct name##1 { T x; } name##1;                                                                             \
  typedef struct __align__(2 * sizeof(T)) name##2 { T x, y; } name##2;                                                 \
  typedef struct name##3 { T x, y, z; } name##3;                                                                       \
  typedef struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; } name##4;                      \
  static __CUDA_BOTH name##1 make_##name##1(T x) { name##1 v = {x}; return v; }                                        \
  static __CUDA_BOTH name##2 make_##name##2(T x, T y) { name##2 v = {x, y}; return v; }                                \
  static __CUDA_BOTH name##3 make_##name##3(T x, T y, T z) { name##3 v = {x, y, z}; return v; }                        \
  static __CUDA_BOTH name##4 make_##name##4(T x, T y, T z, T w) { name##4 v = {x, y, z, w}; return v; }

__CUDA_VECTORS(char, signed char)
__CUDA_VECTORS(uchar, unsigned char)
__CUDA_VECTORS(short, short)
__CUDA_VECTORS(ushort, unsigned short)
__CUDA_VECTORS(int, int)
__CUDA_VECTORS(uint, unsigned)
__CUDA_VECTORS(long, long)
__CUDA_VECTORS(ulong, unsigned long)
__CUDA_VECTORS(longlong, long long)
__CUDA_VECTORS(ulonglong, unsigned long long)
__CUDA_VECTORS(float, float)
__CUDA_VECTORS(double, double)
#undef __CUDA_VECTORS

typedef struct dim3 {
  unsigned x, y, z;
#ifdef __cplusplus
  __CUDA_BOTH constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  __CUDA_BOTH constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __CUDA_BOTH constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;
