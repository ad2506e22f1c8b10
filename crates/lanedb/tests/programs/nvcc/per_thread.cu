// With a default stream for each thread, stream 0 can be captured, and doesn't wait for other streams.
#include <stdio.h>

__global__ void wait_for(volatile int *flag) {
  while (!*flag) {}
}
__global__ void count(int *cell) { ++*cell; }

int main() {
  int *flag, *cell, result = 0;
  cudaStream_t other;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  cudaMallocHost(&flag, 4), cudaMalloc(&cell, 4), cudaMemset(cell, 0, 4), cudaStreamCreate(&other);
  if (cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal)) return puts("legacy"), 0;
  count<<<1, 1>>>(cell);
  cudaStreamEndCapture(cudaStreamPerThread, &graph), cudaGraphInstantiate(&exec, graph, 0);
  cudaGraphLaunch(exec, 0), *flag = 0;
  wait_for<<<1, 1, 0, other>>>(flag);
  cudaGraphLaunch(exec, 0), cudaMemcpy(&result, cell, 4, cudaMemcpyDeviceToHost), *flag = 1;
  printf("counted %d, status %d\n", result, cudaDeviceSynchronize());
}
