// A kernel in a shared library.
#include <hip/hip_runtime.h>

__global__ void mark(int *to) {
  to[threadIdx.x] = threadIdx.x;
}

extern "C" int work() {
  int *cells;
  if (hipMalloc(&cells, 256) != hipSuccess) return 1;
  mark<<<1, 64>>>(cells);
  return hipDeviceSynchronize();
}
