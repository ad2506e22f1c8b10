// A sparse matrix in compressed rows, times a vector. Eight lanes share a row, and add up by shuffles.
#include "common.h"

constexpr int LANES = 8;

__global__ void multiply(const int *starts, const int *columns, const float *values, const float *x, float *y, int n) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row] + lane; k < starts[row + 1]; k += LANES) sum += values[k] * x[columns[k]];
  for (int distance = LANES / 2; distance > 0; distance /= 2) sum += __shfl_down(sum, distance, LANES);
  if (lane == 0) y[row] = sum;
}

int main() {
  const int n = 45;
  std::vector<int> offsets{0};
  for (int length : noise<int>(n, 20)) offsets.push_back(offsets.back() + length);
  const int entries = offsets.back();
  auto indices = noise<int>(entries, n, 2);
  auto weights = noise<float>(entries, 10, 3), input = noise<float>(n, 10, 4);
  int *starts = device_array<int>(n + 1), *columns = device_array<int>(entries);
  float *values = device_array<float>(entries), *x = device_array<float>(n), *y = device_array<float>(n);
  must(hipMemcpy(starts, offsets.data(), (n + 1) * sizeof(int), hipMemcpyHostToDevice));
  must(hipMemcpy(columns, indices.data(), entries * sizeof(int), hipMemcpyHostToDevice));
  must(hipMemcpy(values, weights.data(), entries * sizeof(float), hipMemcpyHostToDevice));
  must(hipMemcpy(x, input.data(), n * sizeof(float), hipMemcpyHostToDevice));
  multiply<<<blocks_for(n * LANES, 128), 128>>>(starts, columns, values, x, y, n);
  std::vector<float> expected(n);
  for (int row = 0; row < n; row++)
    for (int k = offsets[row]; k < offsets[row + 1]; k++) expected[row] += weights[k] * input[indices[k]];
  return download(y, n) != expected;
}
