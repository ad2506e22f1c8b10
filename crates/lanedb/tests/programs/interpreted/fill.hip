// A library for a Python script to allocate and launch through.
#include <hip/hip_runtime.h>

__global__ void fill(int *cells, int value) {
  cells[threadIdx.x] = value; // @store
}

extern "C" void launch(int *cells, int count) {
  fill<<<1, count>>>(cells, 7); // @launch
}
