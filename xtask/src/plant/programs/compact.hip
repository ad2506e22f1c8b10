// Keeps the odd numbers: each block gathers its own in shared memory, and reserves room with one atomic.
#include "common.h"

constexpr int BLOCK = 128;

__global__ void keep_odd(const int *in, int *out, int *total, int n) {
  __shared__ int kept[BLOCK];
  __shared__ int count;
  __shared__ int start;
  int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
  if (t == 0) count = 0;
  __syncthreads();
  if (i < n && in[i] % 2) kept[atomicAdd(&count, 1)] = in[i];
  __syncthreads();
  if (t == 0) start = atomicAdd(total, count);
  __syncthreads();
  if (t < count) out[start + t] = kept[t];
}

int main() {
  const int n = 350;
  auto values = noise<int>(n, 1000);
  int *in = device_array<int>(n), *out = device_array<int>(n), *total = device_array<int>(1);
  must(hipMemcpy(in, values.data(), n * sizeof(int), hipMemcpyHostToDevice));
  must(hipMemset(total, 0, sizeof(int)));
  keep_odd<<<blocks_for(n, BLOCK), BLOCK>>>(in, out, total, n);
  auto kept = download(out, std::clamp(download(total, 1)[0], 0, n));
  values.erase(std::remove_if(values.begin(), values.end(), [](int value) { return value % 2 == 0; }), values.end());
  return !std::is_permutation(kept.begin(), kept.end(), values.begin(), values.end());
}
