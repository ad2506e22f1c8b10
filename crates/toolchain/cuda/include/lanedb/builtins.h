// The built-in variables, barriers, fences, and the parts of the C library that kernels have.
#pragma once
#include "../vector_types.h"

extern "C" {
__device__ __attribute__((const)) size_t __ockl_get_num_groups(unsigned axis);
__device__ int __ockl_wgred_add_i32(int);
__device__ int __ockl_wgred_and_i32(int);
__device__ int __ockl_wgred_or_i32(int);
__device__ unsigned long __ockl_steadyctr_u64();
__device__ unsigned long __ockl_fprintf_stderr_begin();
__device__ unsigned long __ockl_fprintf_append_string_n(unsigned long, const char *, unsigned long, unsigned is_last);
__device__ unsigned long __ockl_fprintf_append_args(unsigned long, unsigned count, unsigned long, unsigned long,
                                                    unsigned long, unsigned long, unsigned long, unsigned long,
                                                    unsigned long, unsigned is_last);
__device__ int printf(const char *format, ...);
}

#define __CUDA_AXIS(axis, value)                                                                                       \
  __declspec(property(get = get_##axis)) unsigned axis;                                                                \
  static __CUDA_DEVICE __attribute__((nodebug)) unsigned get_##axis() { return value; }
#define __CUDA_VARIABLE(name, X, Y, Z)                                                                                 \
  struct __cuda_##name {                                                                                               \
    __CUDA_AXIS(x, X) __CUDA_AXIS(y, Y) __CUDA_AXIS(z, Z)                                                              \
    __CUDA_DEVICE operator uint3() const { return {x, y, z}; }                                                         \
    __CUDA_DEVICE operator dim3() const { return {x, y, z}; }                                                          \
  };                                                                                                                   \
  extern const __device__ __attribute__((weak)) __cuda_##name name;
#define __CUDA_AXES(prefix)                                                                                            \
  __builtin_amdgcn_##prefix##_x(), __builtin_amdgcn_##prefix##_y(), __builtin_amdgcn_##prefix##_z()
#define __CUDA_APPLY(macro, ...) macro(__VA_ARGS__)
__CUDA_APPLY(__CUDA_VARIABLE, threadIdx, __CUDA_AXES(workitem_id))
__CUDA_APPLY(__CUDA_VARIABLE, blockIdx, __CUDA_AXES(workgroup_id))
__CUDA_APPLY(__CUDA_VARIABLE, blockDim, __CUDA_AXES(workgroup_size))
__CUDA_VARIABLE(gridDim, __ockl_get_num_groups(0), __ockl_get_num_groups(1), __ockl_get_num_groups(2))
constexpr int warpSize = 32;

__CUDA_DEVICE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
// The device library's reductions have no barrier in a block of one warp.
__CUDA_DEVICE int __syncthreads_count(int holds) { return __syncthreads(), __ockl_wgred_add_i32(holds != 0); }
__CUDA_DEVICE int __syncthreads_and(int holds) { return __syncthreads(), __ockl_wgred_and_i32(holds != 0); }
__CUDA_DEVICE int __syncthreads_or(int holds) { return __syncthreads(), __ockl_wgred_or_i32(holds != 0); }

__CUDA_DEVICE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__CUDA_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__CUDA_DEVICE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

// It is not the trap of a failed assertion, as CUDA has another error for that.
__CUDA_DEVICE __attribute__((noreturn)) void __trap() {
  __asm__ volatile("s_trap 4");
  __builtin_trap();
}
// Thrust calls it.
extern "C" __CUDA_DEVICE __attribute__((noreturn)) void abort() { __trap(); }
__CUDA_DEVICE void __prof_trigger(int) {}
__CUDA_DEVICE void __brkpt() { __builtin_debugtrap(); }
// It isn't `s_sleep`, which the virtual GPU takes for a wait that only another thread can end.
__CUDA_DEVICE void __nanosleep(unsigned) { __asm__ volatile("s_nop 0"); }
__CUDA_DEVICE long long clock64() { return __ockl_steadyctr_u64(); }
__CUDA_DEVICE clock_t clock() { return clock64(); }

__CUDA_DEVICE unsigned __isShared(const void *pointer) { return __builtin_amdgcn_is_shared(pointer); }
__CUDA_DEVICE unsigned __isLocal(const void *pointer) { return __builtin_amdgcn_is_private(pointer); }
__CUDA_DEVICE unsigned __isGlobal(const void *pointer) { return !__isShared(pointer) && !__isLocal(pointer); }
#define __CUDA_SPACE(name, number)                                                                                     \
  __CUDA_DEVICE size_t __cvta_generic_to_##name(const void *pointer) {                                                 \
    return size_t((const __attribute__((address_space(number))) void *)pointer);                                       \
  }                                                                                                                    \
  __CUDA_DEVICE void *__cvta_##name##_to_generic(size_t address) {                                                     \
    return (void *)(__attribute__((address_space(number))) void *)address;                                             \
  }
__CUDA_SPACE(global, 1) __CUDA_SPACE(shared, 3) __CUDA_SPACE(constant, 4) __CUDA_SPACE(local, 5)
#undef __CUDA_SPACE

// The virtual GPU has no caches for these hints to act on.
#define __CUDA_LOAD(name) template <class T> __CUDA_DEVICE T name(const T *from) { return *from; }
#define __CUDA_STORE(name) template <class T, class U> __CUDA_DEVICE void name(T *to, U value) { *to = value; }
__CUDA_LOAD(__ldg) __CUDA_LOAD(__ldca) __CUDA_LOAD(__ldcg) __CUDA_LOAD(__ldcs) __CUDA_LOAD(__ldlu)
__CUDA_STORE(__stwb) __CUDA_STORE(__stcg) __CUDA_STORE(__stcs) __CUDA_STORE(__stwt)
template <class T> __CUDA_DEVICE T __ldcv(const T *from) {
  __asm__ volatile("" ::: "memory");
  return *from;
}

__CUDA_DEVICE void *memcpy(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
__CUDA_DEVICE void *memset(void *to, int value, size_t size) { return __builtin_memset(to, value, size); }
namespace std {
using ::memcpy;
using ::memset;
using ::printf;
} // namespace std

namespace __cuda {
__CUDA_DEVICE unsigned long append_text(unsigned long message, const char *text, bool is_last = false) {
  unsigned long length = 0;
  while (text[length++]) {}
  return __ockl_fprintf_append_string_n(message, text, length, is_last);
}
} // namespace __cuda

extern "C" __device__ inline __attribute__((noinline, weak)) void __assert_fail(const char *condition, const char *file,
                                                                                unsigned line, const char *function) {
  unsigned long message = __ockl_fprintf_stderr_begin();
  message = __cuda::append_text(message, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n");
  message = __ockl_fprintf_append_args(__cuda::append_text(message, file), 1, line, 0, 0, 0, 0, 0, 0, 0);
  message = __ockl_fprintf_append_args(__cuda::append_text(message, function), 6, blockIdx.x, blockIdx.y, blockIdx.z,
                                       threadIdx.x, threadIdx.y, threadIdx.z, 0, 0);
  __cuda::append_text(message, condition, true);
  __builtin_trap();
}
