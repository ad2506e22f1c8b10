// Prefix sums: Hillis and Steele's scan in each block, then the totals of the blocks before it.
#include "common.h"

constexpr int BLOCK = 128;

__global__ void scan_blocks(int *data, int *totals, int n) {
  __shared__ int sums[BLOCK];
  int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
  int value = 0;
  if (i < n) value = data[i];
  sums[t] = value;
  __syncthreads();
  for (int distance = 1; distance < BLOCK; distance *= 2) {
    int before = 0;
    if (t >= distance) before = sums[t - distance];
    __syncthreads();
    sums[t] += before;
    __syncthreads();
  }
  if (i < n) data[i] = sums[t];
  if (t == BLOCK - 1) totals[blockIdx.x] = sums[t];
}

__global__ void add_totals(int *data, const int *totals, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i >= n) return;
  for (int block = 0; block < blockIdx.x; block++) data[i] += totals[block];
}

int main() {
  const int n = 300, blocks = blocks_for(n, BLOCK);
  auto values = noise<int>(n, 100);
  int *data = device_array<int>(n), *totals = device_array<int>(blocks);
  must(hipMemcpy(data, values.data(), n * sizeof(int), hipMemcpyHostToDevice));
  scan_blocks<<<blocks, BLOCK>>>(data, totals, n);
  add_totals<<<blocks, BLOCK>>>(data, totals, n);
  for (int i = 1; i < n; i++) values[i] += values[i - 1];
  return download(data, n) != values;
}
