// Lines that the optimizer leaves with no code.
#include <hip/hip_runtime.h>

__global__ void scale(int *cells) {
  int unused = 7; // @device-empty
  cells[threadIdx.x] *= 2; // @device-next
}

int main() {
  int *cells;
  (void)hipMalloc(&cells, 256);
  int unused = 7; // @host-empty
  (void)hipMemset(cells, 0, 256); // @host-next
  scale<<<1, 64>>>(cells);
  return hipDeviceSynchronize();
}
