// trouble WHAT: kernels that fault, hang, loop, or are launched in less usual ways.
#include <cassert>
#include <cstdio>
#include <cstring>

__global__ void stray(int *out) {
  int *target = threadIdx.x == 37 ? (int *)16 : out;
  *target = 1; // @stray
  out[1] = 2;
}

__global__ void doubt(int limit) {
  int index = threadIdx.x;
  assert(index != limit); // @assert
}

__global__ void spin(volatile int *flag) {
  flag[1] = 1;
  while (*flag == 0) {} // @spin
}

__global__ void loop(int *out) {
  int sum = 0;
  for (int i = 0; i < 4; i++)
    sum += i + blockIdx.x; // @loop
  atomicAdd(out, sum);
}

__global__ void mark(int *out, int label) {
  out[label] = label; // @mark
}

__global__ void askew(char *out) {
  *(int *)(out + threadIdx.x) = 1;
}

int main(int, char **arguments) {
  auto wants = [&](const char *what) { return strcmp(arguments[1], what) == 0; };
  int *out;
  cudaStream_t streams[2];
  cudaMallocHost(&out, 64);
  memset(out, 0, 64);
  cudaStreamCreate(&streams[0]);
  cudaStreamCreate(&streams[1]);
  if (wants("stray"))
    stray<<<1, 64>>>(out);
  if (wants("askew"))
    askew<<<1, 2>>>((char *)out);
  if (wants("assert"))
    doubt<<<1, 64>>>(41);
  if (wants("loop"))
    loop<<<4, 256>>>(out);
  if (wants("spin")) {
    spin<<<1, 32>>>(out);
    while (((volatile int *)out)[1] == 0) {}
    puts("spinning");
  }
  if (wants("streams"))
    for (int i = 0; i < 2; i++)
      mark<<<1, 1, 0, streams[i]>>>(out, i);
  if (wants("graph")) {
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    mark<<<1, 1, 0, streams[0]>>>(out, 7);
    cudaStreamEndCapture(streams[0], &graph);
    cudaGraphInstantiate(&instance, graph);
    for (int i = 0; i < 2; i++)
      cudaGraphLaunch(instance, streams[0]);
  }
  cudaError_t status = cudaDeviceSynchronize();
  printf("status %d, out[0] = %d\n", status, out[0]);
}
