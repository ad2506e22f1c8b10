// The atomic functions, which all have relaxed order. `lanedb check` knows them by their names.
#pragma once
#include "../vector_types.h"
#include "warp.h"

#define __CUDA_SCOPES(define, ...)                                                                                     \
  define(, __HIP_MEMORY_SCOPE_AGENT, "agent", __VA_ARGS__)                                                             \
  define(_block, __HIP_MEMORY_SCOPE_WORKGROUP, "workgroup", __VA_ARGS__)                                               \
  define(_system, __HIP_MEMORY_SCOPE_SYSTEM, "", __VA_ARGS__)

#define __CUDA_UPDATE(suffix, scope, scope_name, T, name, builtin)                                                     \
  __CUDA_DEVICE T name##suffix(T *address, T value) {                                                                  \
    return __hip_atomic_##builtin(address, value, __ATOMIC_RELAXED, scope);                                            \
  }
#define __CUDA_WRAP(suffix, scope, scope_name, name, builtin)                                                          \
  __CUDA_DEVICE unsigned name##suffix(unsigned *address, unsigned limit) {                                             \
    return __builtin_amdgcn_atomic_##builtin(address, limit, __ATOMIC_RELAXED, scope_name);                            \
  }
#define __CUDA_SWAP(suffix, scope, scope_name, T)                                                                      \
  __CUDA_DEVICE T atomicCAS##suffix(T *address, T expected, T value) {                                                 \
    __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope);        \
    return expected;                                                                                                   \
  }

#define __CUDA_ATOMIC(T, name, builtin) __CUDA_SCOPES(__CUDA_UPDATE, T, name, builtin)
#define __CUDA_ORDER_AND_BITS(T)                                                                                       \
  __CUDA_ATOMIC(T, atomicMin, fetch_min) __CUDA_ATOMIC(T, atomicMax, fetch_max) __CUDA_ATOMIC(T, atomicAnd, fetch_and) \
  __CUDA_ATOMIC(T, atomicOr, fetch_or) __CUDA_ATOMIC(T, atomicXor, fetch_xor)
#define __CUDA_INTEGER_ATOMICS(T)                                                                                      \
  __CUDA_ORDER_AND_BITS(T) __CUDA_SCOPES(__CUDA_SWAP, T)                                                               \
  __CUDA_ATOMIC(T, atomicAdd, fetch_add) __CUDA_ATOMIC(T, atomicExch, exchange)

__CUDA_INTEGER_ATOMICS(int)
__CUDA_INTEGER_ATOMICS(unsigned)
__CUDA_INTEGER_ATOMICS(unsigned long long)
__CUDA_ORDER_AND_BITS(long long)

// No instruction swaps 16 bits, so this one does the word around them, and first tells `lanedb check` which they are.
#define __CUDA_SWAP_HALF(suffix, scope, scope_name, T)                                                                 \
  __CUDA_DEVICE T atomicCAS##suffix(T *address, T expected, T value) {                                                 \
    const unsigned shift = (unsigned long long)address % 4 * 8, others = ~(0xffffu << shift);                          \
    for (unsigned word = 0;;) {                                                                                        \
      word = (word & others) | unsigned(expected) << shift;                                                            \
      __cuda::signal_half(shift / 8);                                                                                  \
      if (__hip_atomic_compare_exchange_strong((unsigned *)((char *)address - shift / 8), &word,                       \
                                               (word & others) | unsigned(value) << shift, __ATOMIC_RELAXED,           \
                                               __ATOMIC_RELAXED, scope) ||                                             \
          (T)(word >> shift) != expected)                                                                              \
        return word >> shift;                                                                                          \
    }                                                                                                                  \
  }
__CUDA_SCOPES(__CUDA_SWAP_HALF, unsigned short)
__CUDA_ATOMIC(int, atomicSub, fetch_sub)
__CUDA_ATOMIC(unsigned, atomicSub, fetch_sub)
__CUDA_ATOMIC(float, atomicAdd, fetch_add)
__CUDA_ATOMIC(float, atomicExch, exchange)
__CUDA_SCOPES(__CUDA_WRAP, atomicInc, inc32)
__CUDA_SCOPES(__CUDA_WRAP, atomicDec, dec32)
// Programs for older chips define this one themselves.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
__CUDA_ATOMIC(double, atomicAdd, fetch_add)
#endif

#if __LANEDB_NVCC__ >= 900
__CUDA_DEVICE float2 atomicAdd(float2 *to, float2 by) { return {atomicAdd(&to->x, by.x), atomicAdd(&to->y, by.y)}; }
__CUDA_DEVICE float4 atomicAdd(float4 *to, float4 by) {
  return {atomicAdd(&to->x, by.x), atomicAdd(&to->y, by.y), atomicAdd(&to->z, by.z), atomicAdd(&to->w, by.w)};
}
#endif
