// Thrust in one thread, which refers to `abort`, and the conversions of addresses.
#include <cstdio>
#include <cuda_fp8.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

__global__ void order() {
  __shared__ int keys[3];
  keys[0] = 9, keys[1] = 1, keys[2] = 7;
  thrust::sort(thrust::seq, keys, keys + 3);
  __nv_fp8_e4m3 small(1.5f);
  printf("%d %g\n", *(int *)__cvta_shared_to_generic(__cvta_generic_to_shared(keys) + 4), float(small)); // @print
}

int main() {
  order<<<1, 1>>>();
  return cudaDeviceSynchronize();
}
