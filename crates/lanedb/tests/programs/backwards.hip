// One thread of the second kernel overwrites a result of the first.
#include "must.h"

__device__ int twice(int x) {
  int doubled = 2 * x; // @double
  return doubled;      // @return
}

__global__ void fill(int *out) {
  __shared__ int tile[128];
  int i = blockIdx.x * blockDim.x + threadIdx.x; // @index
  tile[threadIdx.x] = i;                         // @share
  __syncthreads();                               // @barrier
  int value = tile[127 - threadIdx.x];           // @fetch
  if (i % 2)                                     // @branch
    value = twice(value);                        // @odd
  else
    value += 1000; // @even
  out[i] = value;  // @store
}

__global__ void clobber(int *out, int victim) {
  if (blockIdx.x == 1 && threadIdx.x == 70) {
    printf("clobbering\n");
    out[victim] = -1; // @clobber
  }
}

int main() {
  int *out, results[256];
  must(hipMalloc(&out, 300 * sizeof(int)));
  must(hipMemset(out + 256, 0, 4 * sizeof(int))); // @memset
  fill<<<2, 128>>>(out);
  clobber<<<2, 128>>>(out, 5);
  must(hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost));
  printf("%d\n", results[5]); // @print
}
