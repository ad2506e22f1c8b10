// The SIMD intrinsics, which work on the two halves or the four bytes of a word, and the DPX ones.
#pragma once
#include "math.h"

namespace __cuda {
template <class Part> __CUDA_BOTH int saturated(int x) {
  const int bits = 8 * sizeof(Part), lowest = Part(-1) < 0 ? -(1 << (bits - 1)) : 0;
  return min(max(x, lowest), lowest + (1 << bits) - 1);
}

template <class Part, class Operation> __CUDA_BOTH unsigned each_part(unsigned a, unsigned b, Operation operation) {
  const int bits = 8 * sizeof(Part);
  unsigned result = 0;
  for (int at = 0; at < 32; at += bits) result |= (operation(Part(a >> at), Part(b >> at)) & ((1u << bits) - 1)) << at;
  return result;
}

template <class Part> __CUDA_BOTH unsigned sum_of_differences(unsigned a, unsigned b) {
  unsigned sum = 0;
  for (int at = 0; at < 32; at += 8 * sizeof(Part)) sum += __builtin_abs(Part(a >> at) - Part(b >> at));
  return sum;
}
} // namespace __cuda

#define __CUDA_SIMD_OF(name, T, parameters, second, result)                                                            \
  __CUDA_BOTH unsigned name parameters {                                                                               \
    typedef T Part;                                                                                                    \
    return __cuda::each_part<Part>(x, second, [](int a, int b) -> int { return result; });                             \
  }
#define __CUDA_SIMD(name, sign, result)                                                                                \
  __CUDA_SIMD_OF(__v##name##2, sign short, (unsigned x, unsigned y), y, result)                                        \
  __CUDA_SIMD_OF(__v##name##4, sign char, (unsigned x, unsigned y), y, result)
#define __CUDA_SIMD_UNARY(name, result)                                                                                \
  __CUDA_SIMD_OF(__v##name##2, short, (unsigned x), 0, result)                                                         \
  __CUDA_SIMD_OF(__v##name##4, signed char, (unsigned x), 0, result)
#define __CUDA_SIMD_SIGNS(name, result) __CUDA_SIMD(name##s, signed, result) __CUDA_SIMD(name##u, unsigned, result)
#define __CUDA_SIMD_ORDER(name, holds) __CUDA_SIMD_SIGNS(cmp##name, -(holds)) __CUDA_SIMD_SIGNS(set##name, holds)

__CUDA_SIMD_UNARY(abs, __builtin_abs(a))
__CUDA_SIMD_UNARY(absss, __cuda::saturated<Part>(__builtin_abs(a)))
__CUDA_SIMD_UNARY(neg, -a)
__CUDA_SIMD_UNARY(negss, __cuda::saturated<Part>(-a))
__CUDA_SIMD(add, unsigned, a + b)
__CUDA_SIMD(sub, unsigned, a - b)
__CUDA_SIMD(addss, signed, __cuda::saturated<Part>(a + b))
__CUDA_SIMD(addus, unsigned, __cuda::saturated<Part>(a + b))
__CUDA_SIMD(subss, signed, __cuda::saturated<Part>(a - b))
__CUDA_SIMD(subus, unsigned, __cuda::saturated<Part>(a - b))
__CUDA_SIMD(haddu, unsigned, (a + b) >> 1)
__CUDA_SIMD(cmpeq, unsigned, -(a == b))
__CUDA_SIMD(cmpne, unsigned, -(a != b))
__CUDA_SIMD(seteq, unsigned, a == b)
__CUDA_SIMD(setne, unsigned, a != b)
__CUDA_SIMD_SIGNS(avg, (a + b + (a + b >= 0)) >> 1)
__CUDA_SIMD_SIGNS(absdiff, __builtin_abs(a - b))
__CUDA_SIMD_SIGNS(min, min(a, b))
__CUDA_SIMD_SIGNS(max, max(a, b))
__CUDA_SIMD_ORDER(lt, a < b)
__CUDA_SIMD_ORDER(le, a <= b)
__CUDA_SIMD_ORDER(gt, a > b)
__CUDA_SIMD_ORDER(ge, a >= b)
__CUDA_BOTH unsigned __vsads2(unsigned a, unsigned b) { return __cuda::sum_of_differences<short>(a, b); }
__CUDA_BOTH unsigned __vsadu2(unsigned a, unsigned b) { return __cuda::sum_of_differences<unsigned short>(a, b); }
__CUDA_BOTH unsigned __vsads4(unsigned a, unsigned b) { return __cuda::sum_of_differences<signed char>(a, b); }
__CUDA_BOTH unsigned __vsadu4(unsigned a, unsigned b) { return __cuda::sum_of_differences<unsigned char>(a, b); }

#define __CUDA_DPX_OF(name, type, T, pick, sum)                                                                        \
  __CUDA_BOTH T __vi##name##3_##type(T a, T b, T c) { return pick(pick(a, b), c); }                                    \
  __CUDA_BOTH T __viadd##name##_##type(T a, T b, T c) { return pick(T(sum), c); }
#define __CUDA_DPX_RELU(name, type, T, pick, larger)                                                                   \
  __CUDA_BOTH T __vi##name##_##type##_relu(T a, T b) { return larger(pick(a, b), 0); }                                 \
  __CUDA_BOTH T __vi##name##3_##type##_relu(T a, T b, T c) { return larger(__vi##name##3_##type(a, b, c), 0); }        \
  __CUDA_BOTH T __viadd##name##_##type##_relu(T a, T b, T c) { return larger(__viadd##name##_##type(a, b, c), 0); }
#define __CUDA_DPX_TELLING(name, sign, T, Part, wins)                                                                  \
  __CUDA_BOTH T __vib##name##_##sign##32(T a, T b, bool *is_first) { return (*is_first = a wins b) ? a : b; }          \
  __CUDA_BOTH unsigned __vib##name##_##sign##16x2(unsigned a, unsigned b, bool *high, bool *low) {                     \
    *high = Part(a >> 16) wins Part(b >> 16), *low = Part(a) wins Part(b);                                             \
    return __v##name##sign##2(a, b);                                                                                   \
  }
#define __CUDA_DPX(name, wins)                                                                                         \
  __CUDA_DPX_OF(name, s32, int, name, unsigned(a) + b) __CUDA_DPX_OF(name, u32, unsigned, name, a + b)                 \
  __CUDA_DPX_OF(name, s16x2, unsigned, __v##name##s2, __vadd2(a, b))                                                   \
  __CUDA_DPX_OF(name, u16x2, unsigned, __v##name##u2, __vadd2(a, b))                                                   \
  __CUDA_DPX_RELU(name, s32, int, name, max) __CUDA_DPX_RELU(name, s16x2, unsigned, __v##name##s2, __vmaxs2)           \
  __CUDA_DPX_TELLING(name, s, int, int16_t, wins) __CUDA_DPX_TELLING(name, u, unsigned, uint16_t, wins)
__CUDA_DPX(min, <=)
__CUDA_DPX(max, >=)
