// A struct for a script's pretty printer, on the host and in a kernel.
#include <hip/hip_runtime.h>

struct Cell {
  int row, column;
};

__global__ void visit(Cell start, int *out) {
  Cell own{start.row, start.column + int(threadIdx.x)};
  out[threadIdx.x] = own.column; // @store
}

int main() {
  Cell start{2, 10};
  int *out;
  if (hipMalloc(&out, 16) != hipSuccess) return 1; // @host
  visit<<<1, 4>>>(start, out);
  return hipDeviceSynchronize();
}
