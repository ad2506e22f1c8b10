// Two waves, of which the first faults after a line that both come to.
#include "must.h"

__global__ void halves(int *data) {
  int *target = threadIdx.x < 64 ? nullptr : data; // @choose
  *target = 1;                                     // @store
}

int main() {
  int *data;
  must(hipMalloc(&data, sizeof(int)));
  halves<<<1, 128>>>(data);
  must(hipDeviceSynchronize());
}
