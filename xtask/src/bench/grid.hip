// Arguments: how many groups of 256 threads, and how many rounds each thread runs. Prints the kernel's seconds.
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__global__ void mix(unsigned *out, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned state = i;
  for (int round = 0; round < rounds; ++round) {
    state = state * 1664525 + 1013904223;
    state ^= state >> 13; // @loop
  }
  out[i] = state; // @store
}

static double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int, char **arguments) {
  int groups = atoi(arguments[1]), rounds = atoi(arguments[2]);
  unsigned *out;
  // The first launch loads the code, and has a debugger read its symbols.
  if (hipMalloc(&out, 256ul * groups * sizeof *out)) return 1;
  mix<<<1, 1>>>(out, 0);
  if (hipDeviceSynchronize()) return 1;
  double start = now();
  mix<<<groups, 256>>>(out, rounds);
  if (hipDeviceSynchronize()) return 1;
  printf("seconds %g\n", now() - start);
}
