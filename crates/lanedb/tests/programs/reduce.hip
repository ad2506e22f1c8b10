// Sums the numbers below 1,024, a quarter of them in each block.
#include "must.h"

constexpr int BLOCKS = 4, THREADS = 256;

__global__ void reduce(const int *in, int *out) {
  __shared__ int part[THREADS];
  int index = blockIdx.x * blockDim.x + threadIdx.x; // @first-line
  part[threadIdx.x] = in[index];
  __syncthreads(); // @after-load
  for (int step = THREADS / 2; step > 0; step /= 2) {
    if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step]; // @add
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0]; // @store
}

int main() {
  int numbers[BLOCKS * THREADS], sums[BLOCKS], *in, *out;
  for (int i = 0; i < BLOCKS * THREADS; ++i) numbers[i] = i; // @fill
  must(hipMalloc(&in, sizeof numbers));
  must(hipMalloc(&out, sizeof sums));
  must(hipMemcpy(in, numbers, sizeof numbers, hipMemcpyHostToDevice));
  reduce<<<BLOCKS, THREADS>>>(in, out); // @launch
  must(hipMemcpy(sums, out, sizeof sums, hipMemcpyDeviceToHost));
  std::printf("sum %d\n", sums[0] + sums[1] + sums[2] + sums[3]); // @print
}
