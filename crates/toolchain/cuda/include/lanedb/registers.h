// What takes the place of inline PTX that reads a special register.
#pragma once
#include "builtins.h"

// The numbers are those of the compiler's own list.
extern "C" __device__ inline __attribute__((used, always_inline, nodebug)) unsigned long __lanedb_cuda_register(
    int number) {
  const unsigned lane = __builtin_amdgcn_mbcnt_lo(~0u, 0), own = 1u << lane, processors = 64;
  switch (number) {
  case 0: return lane;
  case 1: return own;
  case 2: return own - 1;
  case 3: return 2 * own - 1;
  case 4: return -2 * own;
  case 5: return -own;
  case 6: return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) / 32;
  case 7: return 32;
  case 8: return ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) % processors;
  case 9: return processors;
  case 10: case 11: return __ockl_steadyctr_u64();
  case 12: return 10 * __ockl_steadyctr_u64();
  case 13: return threadIdx.x;
  case 14: return threadIdx.y;
  case 15: return threadIdx.z;
  case 16: return blockDim.x;
  case 17: return blockDim.y;
  case 18: return blockDim.z;
  case 19: return blockIdx.x;
  case 20: return blockIdx.y;
  case 21: return blockIdx.z;
  case 22: return gridDim.x;
  case 23: return gridDim.y;
  default: return gridDim.z;
  }
}
