// A bad store that is the last thing that its warp does. With an argument, the program then waits for ever.
#include <unistd.h>

__global__ void last(int *out) {
  out[threadIdx.x] = 1; // @last
}

int main(int count, char **) {
  last<<<1, 32>>>((int *)0x7000dead0000);
  cudaDeviceSynchronize();
  if (count > 1) pause();
}
