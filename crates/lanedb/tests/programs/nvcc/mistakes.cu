// Mistaken calls that HIP lets pass, or has another error for. NVIDIA's runtime gives each `cudaErrorInvalidValue`.
#include <stdio.h>

__device__ int variable[2];
__global__ void __launch_bounds__(64) small_blocks() {}

#define REFUSED(...) if ((__VA_ARGS__, cudaGetLastError()) != cudaErrorInvalidValue) puts(#__VA_ARGS__)

int main() {
  char plain[16] = {}, *device, *pinned;
  void *symbol;
  cudaMalloc(&device, 16), cudaMallocHost(&pinned, 16), cudaGetSymbolAddress(&symbol, variable);
  REFUSED(cudaFree(pinned));
  REFUSED(cudaFreeHost(device));
  REFUSED(cudaMemcpy(device, plain, 4, cudaMemcpyDeviceToHost));
  REFUSED(cudaMemcpy(plain, device, 4, cudaMemcpyHostToDevice));
  REFUSED(cudaMemcpy(device, plain, 4, cudaMemcpyDeviceToDevice));
  REFUSED(cudaMemcpy2D(device, 2, plain, 8, 8, 1, cudaMemcpyHostToDevice));
  REFUSED(cudaMemset2D(device, 2, 0, 8, 2));
  REFUSED(small_blocks<<<1, 128>>>());
  printf("%d\n", cudaMemcpy(device, symbol, 8, cudaMemcpyDeviceToDevice));
}
