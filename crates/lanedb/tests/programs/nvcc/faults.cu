// What a program is told after its kernel has faulted. `faults.txt` is what it printed on an NVIDIA GPU.
#include <assert.h>
#include <stdio.h>

__global__ void fail(int *cell, char how) {
  if (how == 'a') assert(threadIdx.x != 3); // @assert
  if (how == 't') __trap();
  if (how == 'w') *cell = 1; // @write
}

#define STATUS(...) printf("%d " #__VA_ARGS__ "\n", __VA_ARGS__)

int main(int, char **argv) {
  int *cell, number;
  cudaStream_t stream;
  cudaDeviceProp device;
  cudaMalloc(&cell, 4), cudaStreamCreate(&stream);
  fail<<<1, 4>>>(nullptr, argv[1][0]);
  STATUS(cudaDeviceSynchronize()); // @wait
  if (argv[1][0] != 'w') return 3;
  STATUS(cudaPeekAtLastError()), STATUS(cudaGetLastError()), STATUS(cudaGetLastError());
  STATUS(cudaMemcpy(&number, cell, 4, cudaMemcpyDeviceToHost)), STATUS(cudaStreamQuery(stream));
  STATUS(cudaMalloc(&cell, 4)), STATUS(cudaFree(cell)), STATUS((fail<<<1, 1>>>(cell, 0), cudaGetLastError()));
  STATUS(cudaGetDeviceCount(&number)), STATUS(cudaGetDevice(&number)), STATUS(cudaGetDeviceProperties(&device, 0));
  STATUS(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0)), STATUS(cudaSetDevice(0));
  STATUS(cudaDeviceReset());
}
