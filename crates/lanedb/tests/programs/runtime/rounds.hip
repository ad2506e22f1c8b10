// Many launches of two kernels, and two calls that fail.
#include <hip/hip_runtime.h>

__device__ int twice(int value) { return 2 * value; }

__global__ void advance(int *cell, int round) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *cell = twice(round); // @advance
}

template <class T> __global__ void finish(T *cell) {
  *cell = -1; // @finish
}

int main() {
  int *cell;
  (void)hipMalloc(&cell, sizeof *cell);
  (void)hipSetDevice(9); // @device
  (void)hipFree(cell + 1); // @free
  for (int round = 1; round <= 50; ++round) advance<<<3, 128>>>(cell, round);
  finish<<<1, 1>>>(cell);
  return hipDeviceSynchronize();
}
