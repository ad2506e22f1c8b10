// A bitonic sort by one block, in dynamic shared memory.
#include "common.h"

__global__ void sort_keys(int *data, int n) {
  extern __shared__ int keys[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) keys[i] = data[i];
  __syncthreads();
  for (int run = 2; run <= n; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      for (int pair = threadIdx.x; pair < n / 2; pair += blockDim.x) {
        int low = 2 * pair - pair % gap, high = low + gap;
        int least = min(keys[low], keys[high]), most = max(keys[low], keys[high]);
        keys[low] = low & run ? most : least;
        keys[high] = low & run ? least : most;
      }
      __syncthreads();
    }
  }
  for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] = keys[i];
}

int main() {
  const int n = 256;
  auto values = noise<int>(n, 10000);
  int *data = device_array<int>(n);
  must(hipMemcpy(data, values.data(), n * sizeof(int), hipMemcpyHostToDevice));
  sort_keys<<<1, 128, n * sizeof(int)>>>(data, n);
  std::sort(values.begin(), values.end());
  return download(data, n) != values;
}
