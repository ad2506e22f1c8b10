// Something of everything for an editor to look at. Its argument chooses what goes wrong.
#include "must.h"

#include <cstring>

struct Point {
  int x, y;
};

__device__ int twice(int number) {
  return 2 * number; // @twice
}

__global__ void scale(const int *in, int *out) {
  __shared__ int tile[128];
  int index = blockIdx.x * blockDim.x + threadIdx.x; // @index
  Point point = {index, -index};
  tile[threadIdx.x] = in[index]; // @load
  int doubled = twice(tile[threadIdx.x]); // @call
  out[index] = doubled + point.x + point.y; // @store
}

__global__ void overrun(int *out) {
  int index = threadIdx.x == 5 ? 512 : 0;
  out[index] = 1; // @overrun
}

__global__ void spin(volatile int *flag) {
  printf("spinning\n");
  while (*flag == 0) {} // @spin
}

__global__ void crowd(int *out) {
  out[0] = 1; // @crowd
}

int numbers[512], results[512], *in, *out;

int main(int, char **arguments) {
  auto asked = [&](const char *mode) { return arguments[1] && !strcmp(arguments[1], mode); }; // @main
  for (int i = 0; i < 512; ++i) numbers[i] = i;
  must(hipMalloc(&in, sizeof numbers));
  must(hipMalloc(&out, sizeof results));
  must(hipMemcpy(in, numbers, sizeof numbers, hipMemcpyHostToDevice));
  must(hipMemset(out, 0, sizeof results));
  if (asked("overrun")) overrun<<<1, 64>>>(out);
  if (asked("spin")) spin<<<1, 1>>>(out);
  if (asked("crowd")) crowd<<<500, 256>>>(out);
  if (asked("refused")) (void)hipSetDevice(99); // @refused
  scale<<<4, 128>>>(in, out);
  must(hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost));
  std::printf("result %d\n", results[454]); // @print
}
