// many THREADS: one kernel in blocks of 256.
#include <cstdio>
#include <cstdlib>

__global__ void square(unsigned *out) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned value = index * index;
  out[index] = value; // @store
}

int main(int, char **arguments) {
  unsigned threads = atoi(arguments[1]), *out, last;
  cudaMalloc(&out, threads * sizeof *out);
  square<<<threads / 256, 256>>>(out);
  cudaMemcpy(&last, out + threads - 1, sizeof last, cudaMemcpyDeviceToHost);
  printf("last = %u\n", last);
}
