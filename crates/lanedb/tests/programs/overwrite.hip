// A kernel puts back the value that a copy replaced.
#include "must.h"

__global__ void clear(int *cell) { *cell = 0; }

int main() {
  int *cell, value = 7;
  must(hipMalloc(&cell, sizeof *cell));
  must(hipMemcpy(cell, &value, sizeof value, hipMemcpyHostToDevice)); // @copy
  clear<<<1, 1>>>(cell);
  must(hipMemcpy(&value, cell, sizeof value, hipMemcpyDeviceToHost));
  printf("%d\n", value);
}
