// Kernels that go wrong or never end. The argument picks one.
#include "must.h"
#include <cassert>
#include <cstring>

__global__ void stray(int *data) {
  int *target = threadIdx.x == 5 ? nullptr : data;
  atomicAdd(target, 1); // @stray
}

__global__ void doubtful(int *data) {
  int limit = data[0] + 3;
  assert(threadIdx.x != limit); // @assert
}

__global__ void trapping(int *data) {
  if (threadIdx.x == 2 + data[0])
    __builtin_trap(); // @trap
}

__device__ volatile int released;

__global__ void spinning(int *data) {
  if (threadIdx.x == 0) printf("spinning\n");
  while (!released) continue; // @spin
  data[threadIdx.x] = 1;
}

int main(int, char **argv) {
  int *data;
  must(hipMalloc(&data, 128 * sizeof(int)));
  must(hipMemset(data, 0, 128 * sizeof(int)));
  if (!std::strcmp(argv[1], "stray")) stray<<<1, 8>>>(data);
  if (!std::strcmp(argv[1], "doubtful")) doubtful<<<1, 8>>>(data);
  if (!std::strcmp(argv[1], "trapping")) trapping<<<1, 8>>>(data);
  if (!std::strcmp(argv[1], "spinning")) spinning<<<1, 64>>>(data);
  must(hipDeviceSynchronize());
  std::puts("done");
}
