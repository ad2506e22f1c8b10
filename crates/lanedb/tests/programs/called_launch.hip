// A host function, for the debugger to call, that launches a kernel and waits for it.
#include <hip/hip_runtime.h>

__global__ void fill(int *cells, int base) {
  cells[threadIdx.x] = base + threadIdx.x; // @store
}

int refill(int *cells, int base) {
  fill<<<1, 64>>>(cells, base);
  return hipDeviceSynchronize();
}

int main() {
  int *cells;
  (void)hipMalloc(&cells, 256);
  fill<<<1, 64>>>(cells, 0); // @launch
  return hipDeviceSynchronize(); // @launched
}
