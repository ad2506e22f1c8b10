#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// Ends the program unless a HIP call returned this, and leaves no error behind.
inline void gives(hipError_t wanted, hipError_t status, int line = __builtin_LINE()) {
  (void)hipGetLastError();
  if (status == wanted) return;
  std::fprintf(stderr, "line %d: %s, not %s\n", line, hipGetErrorName(status), hipGetErrorName(wanted));
  std::exit(1);
}

inline void must(hipError_t status, int line = __builtin_LINE()) {
  if (status != hipSuccess) gives(hipSuccess, status, line);
}

inline void expect(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "line %d: wrong\n", line);
  std::exit(1);
}

template <class T> T fetch(const T *device) {
  T value;
  must(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

template <class T> T *zeroed(size_t count = 1) {
  T *device;
  must(hipMalloc(&device, count * sizeof(T)));
  must(hipMemset(device, 0, count * sizeof(T)));
  return device;
}

// Holds up its stream until the host opens it.
struct Gate {
  int *flag;
  Gate() {
    must(hipHostMalloc(&flag, sizeof *flag));
    *flag = 0;
  }
  void open() { __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST); }
};

static __global__ void pass(int *flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) __builtin_amdgcn_s_sleep(8);
}

static __global__ void store(int *cell, int value) { *cell = value; }

// Appends a decimal digit, so that the result spells the order of the launches.
static __global__ void append(int *cell, int digit) { *cell = *cell * 10 + digit; }

#define RUN(test) (test(), std::puts(#test))
