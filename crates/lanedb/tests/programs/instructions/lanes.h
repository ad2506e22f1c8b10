// What the tests of lanes that work together share.
#pragma once
#include "differential.h"

__device__ int wrong;

__device__ void expect(bool holds, int line = __builtin_LINE()) {
  if (!holds) atomicCAS(&wrong, 0, line);
}

// What a lane holds. Any lane can work out any other's.
__device__ int value(int lane) { return lane * lane * 31 + 7; }

template <int control, int rows = 15, int banks = 15, bool zero = false> __device__ int dpp(int x) {
  return __builtin_amdgcn_update_dpp(-1, x, control, rows, banks, zero);
}

template <class T, int count> using Vector = T __attribute__((ext_vector_type(count)));

__device__ int left(int block, int i, int k) { return (3 * i + 5 * k + block) % 7 - 3; }
__device__ int right(int block, int k, int j) { return (k + 2 * j + 3 * block) % 5 - 2; }

inline int lanes_verdict() {
  must(hipMemcpyFromSymbol(&failures, wrong, sizeof failures));
  if (failures) printf("line %d does not hold\n", failures);
  return verdict();
}
