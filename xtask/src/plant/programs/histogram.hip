// A histogram of bytes: each block counts in shared memory, and adds its counts to the whole.
#include "common.h"

constexpr int BINS = 200, BLOCK = 128;

__global__ void count(const unsigned char *bytes, unsigned *bins, int n) {
  __shared__ unsigned counts[BINS];
  for (int bin = threadIdx.x; bin < BINS; bin += BLOCK) counts[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += gridDim.x * BLOCK) atomicAdd(&counts[bytes[i]], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += BLOCK) atomicAdd(&bins[bin], counts[bin]);
}

int main() {
  const int n = 1001;
  auto values = noise<unsigned char>(n, BINS);
  auto *bytes = device_array<unsigned char>(n);
  auto *bins = device_array<unsigned>(BINS);
  must(hipMemcpy(bytes, values.data(), n, hipMemcpyHostToDevice));
  must(hipMemset(bins, 0, BINS * sizeof(unsigned)));
  count<<<2, BLOCK>>>(bytes, bins, n);
  std::vector<unsigned> expected(BINS);
  for (int value : values) expected[value]++;
  return download(bins, BINS) != expected;
}
