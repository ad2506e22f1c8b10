// What a function or a macro is called says nothing of what it does.
#include "cases.h"
#include "macros.h"

#include <atomic>

// One thread of each wave runs the next statement. Atomic loads and stores of `cell` are ordinary instructions.
#define CELL                       \
  __shared__ int cell;             \
  if (threadIdx.x == 0) cell = 0;  \
  __syncthreads();                 \
  if (threadIdx.x % 64 == 0)
#define SHOW(out) \
  __syncthreads(); \
  out[global_id()] = cell

#define ATOMIC_SET(cell, value) ((cell) = (value))
__global__ void macro_called_atomic(int *a, int *) {
  CELL ATOMIC_SET(cell, threadIdx.x + 1); // case macro_called_atomic: race
  SHOW(a);
}

__device__ void atomic_store(int *cell, int value) {
  *cell = value; // case function_called_atomic: race
}
__global__ void function_called_atomic(int *a, int *) {
  CELL atomic_store(&cell, threadIdx.x + 1);
  SHOW(a);
}

__device__ void __ockl_put(int *cell, int value) {
  *cell = value; // case function_called_library: race
}
__global__ void function_called_library(int *a, int *) {
  CELL __ockl_put(&cell, threadIdx.x + 1);
  SHOW(a);
}

#define word_memcpy(to, from) (*(to) = *(from))
__global__ void macro_called_memcpy(int *a, int *b) {
  word_memcpy(a + global_id(), b + global_id()); // case macro_called_memcpy: uninitialized
}

// Only the load is atomic.
#define BUMP(cell) (*(cell) = PEEK(cell) + threadIdx.x)
__global__ void half_atomic_macro(int *a, int *) {
  CELL BUMP(&cell); // case half_atomic_macro: race
  SHOW(a);
}

#ifdef CAREFUL
#define MAYBE_POKE(cell, value) POKE(cell, value)
#else
#define MAYBE_POKE(cell, value) (*(cell) = (value))
#endif
__global__ void definition_not_taken(int *a, int *) {
  CELL MAYBE_POKE(&cell, threadIdx.x + 1); // case definition_not_taken: race
  SHOW(a);
}

__global__ void builtins_behind_macros(int *a, int *) { // case builtins_behind_macros: clean
  CELL POKE(&cell, PEEK(&cell) + threadIdx.x);
  SHOW(a);
}

#define HAND_OVER(flag) (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), POKE(flag, 1))
template <bool fence> __device__ void hand_over(int *a) {
  __shared__ int data, flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    data = a[0]; // case relaxed_behind_macro: race
    if (fence) HAND_OVER(&flag);
    else POKE(&flag, 1);
  } else if (threadIdx.x == 64) {
    while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE)) {}
    a[1 + blockIdx.x] = data; // case relaxed_behind_macro: race
  }
}
__global__ void fence_behind_macro(int *a, int *) { hand_over<true>(a); } // case fence_behind_macro: clean
__global__ void relaxed_behind_macro(int *a, int *) { hand_over<false>(a); }

// A class in the manner of `std::atomic`, whose callers choose the order.
struct Flag {
  int cell;
  __device__ void store(int value, std::memory_order order) { __atomic_store_n(&cell, value, int(order)); }
  __device__ int load(std::memory_order order) { return __atomic_load_n(&cell, int(order)); }
};
template <std::memory_order order> __device__ void standard(int *a) {
  __shared__ int data;
  __shared__ Flag flag;
  if (threadIdx.x == 0) flag.cell = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    data = a[0]; // case standard_relaxed: race
    if constexpr (order == std::memory_order_relaxed) flag.store(1, std::memory_order_relaxed);
    else flag.store(1, std::memory_order_release);
  } else if (threadIdx.x == 64) {
    while (!flag.load(std::memory_order_acquire)) {}
    a[1 + blockIdx.x] = data; // case standard_relaxed: race
  }
}
__global__ void standard_release(int *a, int *) { standard<std::memory_order_release>(a); } // case standard_release: clean
__global__ void standard_relaxed(int *a, int *) { standard<std::memory_order_relaxed>(a); }

void list_cases() {
  KERNEL(macro_called_atomic);
  KERNEL(function_called_atomic);
  KERNEL(function_called_library);
  CASE(macro_called_memcpy, macro_called_memcpy<<<BLOCKS, THREADS>>>(zeros(), unwritten()));
  KERNEL(half_atomic_macro);
  KERNEL(definition_not_taken);
  KERNEL(builtins_behind_macros);
  KERNEL(fence_behind_macro);
  KERNEL(relaxed_behind_macro);
  KERNEL(standard_release);
  KERNEL(standard_relaxed);
}
