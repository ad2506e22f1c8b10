// OpenMP's threads fill a buffer and one of them launches, with or without the barrier between.
#include <hip/hip_runtime.h>

__global__ void add(int *cells) { ++cells[blockIdx.x * 64 + threadIdx.x]; }

int main(int count, char **) {
  int *cells;
  if (hipMallocManaged(&cells, 4096 * sizeof(int))) return 1;
#pragma omp parallel num_threads(4)
  {
#pragma omp for nowait
    for (int at = 0; at < 4096; ++at) cells[at] = at;
    if (count == 1) {
#pragma omp barrier
    }
#pragma omp master
    add<<<64, 64>>>(cells);
  }
  return hipDeviceSynchronize();
}
