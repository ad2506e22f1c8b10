// A sum: a tree in shared memory, then one atomic for each block.
#include "common.h"

constexpr int BLOCK = 256;

__global__ void sum(const int *in, int *total, int n) {
  __shared__ int partial[BLOCK];
  int t = threadIdx.x;
  int mine = 0;
  for (int i = blockIdx.x * BLOCK + t; i < n; i += gridDim.x * BLOCK) mine += in[i];
  partial[t] = mine;
  __syncthreads();
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t == 0) atomicAdd(total, partial[0]);
}

int main() {
  const int n = 1500;
  auto values = noise<int>(n, 100);
  int *in = device_array<int>(n), *total = device_array<int>(1);
  must(hipMemcpy(in, values.data(), n * sizeof(int), hipMemcpyHostToDevice));
  must(hipMemset(total, 0, sizeof(int)));
  sum<<<2, BLOCK>>>(in, total, n);
  int expected = 0;
  for (int value : values) expected += value;
  return download(total, 1)[0] != expected;
}
