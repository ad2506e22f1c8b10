// Built as a module, as a compressed one, and as a shared library.
#include <hip/hip_runtime.h>

__device__ int factor = 2;

__managed__ int calls = 7;

extern "C" __global__ void scale(int *cell, char extra) {
  atomicAdd(cell, factor * 100 + extra);
  atomicAdd(&calls, 1);
}

extern "C" void launch(int *cell) { scale<<<1, 1>>>(cell, 3); }
