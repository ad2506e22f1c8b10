// Every group reads what another wrote before the grid's barrier, in a grid that fills the device.
#include "must.h"
#include <hip/hip_cooperative_groups.h>

__global__ void rotate(int *ring) {
  auto grid = cooperative_groups::this_grid();
  for (int round = 0; round < 3; ++round) {
    int next = ring[(blockIdx.x + 1) % gridDim.x];
    grid.sync();
    if (threadIdx.x == 0) ring[blockIdx.x] = next + blockIdx.x;
    grid.sync();
  }
}

int main() {
  int *ring, groups = 128;
  must(hipMallocManaged(&ring, groups * sizeof *ring));
  must(hipMemset(ring, 0, groups * sizeof *ring));
  void *arguments[] = {&ring};
  must(hipLaunchCooperativeKernel(rotate, groups, 1024, arguments, 0, nullptr));
  must(hipDeviceSynchronize());
  printf("%d %d\n", ring[0], ring[groups - 1]);
  puts(hipGetErrorName(hipLaunchCooperativeKernel(rotate, groups + 1, 1024, arguments, 0, nullptr)));
}
