// A grid of 100 by 7 threads in blocks of 32 by 4, so that the last along each axis are cut short.
#include "expect.h"

#include <hip/hip_ext.h>

constexpr int WIDTH = 100, HEIGHT = 7;

__global__ void measure(int *sizes) {
  __shared__ int threads;
  if (threadIdx.x + threadIdx.y == 0) threads = 0;
  __syncthreads();
  atomicAdd(&threads, 1);
  __syncthreads();
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y;
  sizes[y * WIDTH + x] = threads * 100 + blockDim.x; // @store
}

int main() {
  int *sizes;
  must(hipMalloc(&sizes, WIDTH * HEIGHT * sizeof(int)));
  hipFunction_t function;
  must(hipGetFuncBySymbol(&function, reinterpret_cast<void *>(measure)));
  void *each[] = {&sizes};
  hipError_t status = hipExtModuleLaunchKernel(function, WIDTH, HEIGHT, 1, 32, 4, 1, 0, nullptr, each, nullptr);
  if (status) return std::puts(hipGetErrorName(status)), 0;
  for (int at : {0, WIDTH - 1, (HEIGHT - 1) * WIDTH, HEIGHT * WIDTH - 1}) std::printf("%d\n", fetch(sizes + at)); // @end
}
