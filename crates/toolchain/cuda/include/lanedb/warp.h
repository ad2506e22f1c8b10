// The functions that a warp's threads call together.
#pragma once
#include "builtins.h"

// `lanedb check` knows CUDA code by this variable, and learns from the stores to it what the instructions don't show.
// It has slots of 16 words, so that blocks on different processors don't share one. Word 0 takes the mask of a `_sync`
// function, word 1 the offset of a 16-bit atomic in its word, and words 4 to 7 a misaligned address and the alignment that it lacks.
extern "C" {
#ifdef __CUDA_ARCH__
__device__ __attribute__((weak, used, aligned(64), nodebug)) unsigned __lanedb_cuda_signals[64][16];
#else
extern __device__ unsigned __lanedb_cuda_signals[64][16];
#endif
}

namespace __cuda {
__CUDA_DEVICE unsigned lane() { return __builtin_amdgcn_mbcnt_lo(~0u, 0); }
__CUDA_DEVICE unsigned ballot(bool holds) { return __builtin_amdgcn_ballot_w32(holds); }

__CUDA_DEVICE void signal_half(unsigned offset) { ((volatile unsigned *)__lanedb_cuda_signals[blockIdx.x % 64])[1] = offset; }

// The threads in `mask` wait for each other, and each one's result depends on those in `needed`. In lockstep they are
// there already, unless they have ended or are on another path. So if any is absent, the virtual GPU is told by a trap,
// to see whether it comes later. ttmp0 tells it whether the whole warp has met since the last trap.
__CUDA_DEVICE void meet(unsigned mask, unsigned needed) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  *(volatile unsigned *)__lanedb_cuda_signals[blockIdx.x % 64] = mask;
#ifdef __CUDA_ARCH__
  __asm__ volatile("s_cmp_eq_u32 exec_lo, -1\n"
                   "s_cselect_b32 ttmp0, 0, ttmp0\n"
                   "v_bfi_b32 v2, exec_lo, 0, v0\n"
                   "v_cmp_ne_u32 vcc_lo, 0, v2\n"
                   "s_cbranch_vccz 1\n"
                   "s_trap 9" ::"{v0}"(mask), "{v1}"(needed) : "v2", "vcc", "scc");
#endif
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
__CUDA_DEVICE void meet(unsigned mask) { meet(mask, mask); }

// What `value` is in the lane `source`.
template <class T> __CUDA_DEVICE T read_lane(T value, unsigned source) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (int &word : words) word = __builtin_amdgcn_ds_bpermute(source * 4, word);
  __builtin_memcpy((void *)&value, words, sizeof(T));
  return value;
}

template <class T> __CUDA_DEVICE T shuffle(unsigned mask, T value, unsigned source) {
  meet(mask, 1u << source % 32), value = read_lane(value, source);
  // What comes from outside the mask is undefined. Word 2 is always 0, but `lanedb check` follows what is computed from it.
  if (!(mask >> source % 32 & 1)) {
    unsigned char bytes[sizeof(T)];
    const unsigned undefined = ((volatile unsigned *)__lanedb_cuda_signals[blockIdx.x % 64])[2];
    __builtin_memcpy(bytes, &value, sizeof(T));
    bytes[0] ^= undefined;
    __builtin_memcpy((void *)&value, bytes, sizeof(T));
  }
  return value;
}

// The lane that each kind of shuffle reads, in a warp that is split into parts of `width` lanes.
__CUDA_DEVICE unsigned indexed(unsigned index, int width) { return (lane() & -width) | (index & (width - 1)); }
__CUDA_DEVICE unsigned up(unsigned by, int width) {
  return (lane() & (width - 1)) >= by % 32 ? lane() - by % 32 : lane();
}
__CUDA_DEVICE unsigned down(unsigned by, int width) {
  return (lane() & (width - 1)) + by % 32 < unsigned(width) ? lane() + by % 32 : lane();
}
__CUDA_DEVICE unsigned flipped(unsigned bits, int width) {
  return (lane() ^ bits % 32) <= (lane() | (width - 1)) ? lane() ^ bits % 32 : lane();
}

// Calls `visit` with the number and the value of each running thread in `mask`.
template <class T, class Visit> __CUDA_DEVICE void each_lane(unsigned mask, T value, Visit visit) {
  meet(mask);
  for (unsigned rest = ballot(true); rest; rest &= rest - 1) {
    unsigned source = __builtin_ctz(rest);
    T theirs = read_lane(value, source);
    if (mask >> source & 1) visit(source, theirs);
  }
}

template <class T> __CUDA_DEVICE unsigned match(unsigned mask, T value) {
  unsigned long long bits = 0;
  unsigned same = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  each_lane(mask, bits,
            [&](unsigned source, unsigned long long theirs) { same |= unsigned(theirs == bits) << source; });
  return same;
}
} // namespace __cuda

__CUDA_DEVICE unsigned __activemask() { return __cuda::ballot(true); }
__CUDA_DEVICE void __syncwarp(unsigned mask = ~0u) { __cuda::meet(mask); }
__CUDA_DEVICE unsigned __ballot_sync(unsigned mask, int holds) {
  return __cuda::meet(mask), __cuda::ballot(holds) & mask;
}
__CUDA_DEVICE int __any_sync(unsigned mask, int holds) { return __ballot_sync(mask, holds) != 0; }
__CUDA_DEVICE int __all_sync(unsigned mask, int holds) { return __ballot_sync(mask, !holds) == 0; }
__CUDA_DEVICE int __uni_sync(unsigned mask, int holds) { return __all_sync(mask, holds) | !__any_sync(mask, holds); }

#define __CUDA_SHUFFLE(T, name, Amount, source)                                                                        \
  __CUDA_DEVICE T name##_sync(unsigned mask, T value, Amount amount, int width = 32) {                                 \
    return __cuda::shuffle(mask, value, __cuda::source(amount, width));                                                \
  }                                                                                                                    \
  __CUDA_MASKLESS(__CUDA_DEVICE T name(T value, Amount amount, int width = 32) {                                       \
    return name##_sync(__activemask(), value, amount, width);                                                          \
  })
#define __CUDA_SHUFFLES(T)                                                                                             \
  __CUDA_SHUFFLE(T, __shfl, int, indexed) __CUDA_SHUFFLE(T, __shfl_up, unsigned, up)                                   \
  __CUDA_SHUFFLE(T, __shfl_down, unsigned, down) __CUDA_SHUFFLE(T, __shfl_xor, int, flipped)

// The forms with no mask ended with compute capability 7.0.
#if __LANEDB_NVCC__ < 700 || !defined(__CUDA_ARCH__)
#define __CUDA_MASKLESS(...) __VA_ARGS__
#else
#define __CUDA_MASKLESS(...)
#endif
__CUDA_MASKLESS(__CUDA_DEVICE unsigned __ballot(int holds) { return __ballot_sync(__activemask(), holds); })
__CUDA_MASKLESS(__CUDA_DEVICE int __any(int holds) { return __any_sync(__activemask(), holds); })
__CUDA_MASKLESS(__CUDA_DEVICE int __all(int holds) { return __all_sync(__activemask(), holds); })

#define __CUDA_WARP_FUNCTIONS(T)                                                                                       \
  __CUDA_SHUFFLES(T)                                                                                                   \
  __CUDA_DEVICE unsigned __match_any_sync(unsigned mask, T value) { return __cuda::match(mask, value); }               \
  __CUDA_DEVICE unsigned __match_all_sync(unsigned mask, T value, int *agree) {                                        \
    unsigned running = mask & __activemask();                                                                          \
    *agree = __cuda::match(mask, value) == running;                                                                    \
    return *agree ? running : 0;                                                                                       \
  }
__CUDA_WARP_FUNCTIONS(int)
__CUDA_WARP_FUNCTIONS(unsigned)
__CUDA_WARP_FUNCTIONS(long)
__CUDA_WARP_FUNCTIONS(unsigned long)
__CUDA_WARP_FUNCTIONS(long long)
__CUDA_WARP_FUNCTIONS(unsigned long long)
__CUDA_WARP_FUNCTIONS(float)
__CUDA_WARP_FUNCTIONS(double)

#define __CUDA_REDUCE(T, name, start, combined)                                                                        \
  __CUDA_DEVICE T __reduce_##name##_sync(unsigned mask, T value) {                                                     \
    T all = start;                                                                                                     \
    __cuda::each_lane(mask, value, [&](unsigned, T next) { all = combined; });                                         \
    return all;                                                                                                        \
  }
__CUDA_REDUCE(int, add, 0, unsigned(all) + next)
__CUDA_REDUCE(int, min, value, next < all ? next : all)
__CUDA_REDUCE(int, max, value, next > all ? next : all)
__CUDA_REDUCE(unsigned, add, 0, all + next)
__CUDA_REDUCE(unsigned, min, value, next < all ? next : all)
__CUDA_REDUCE(unsigned, max, value, next > all ? next : all)
__CUDA_REDUCE(unsigned, and, value, all & next)
__CUDA_REDUCE(unsigned, or, 0, all | next)
__CUDA_REDUCE(unsigned, xor, 0, all ^ next)
