// Rounds of k-means in managed memory: the GPU assigns points to centres, and the host moves the centres.
#include "common.h"

constexpr int CENTRES = 4;

__host__ __device__ int nearest(int point, const int *centres) {
  int best = 0;
  for (int c = 1; c < CENTRES; c++) best = abs(point - centres[c]) < abs(point - centres[best]) ? c : best;
  return best;
}

__global__ void assign(const int *points, const int *centres, int *labels, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) labels[i] = nearest(points[i], centres);
}

int main() {
  const int n = 200;
  int *points, *centres, *labels;
  must(hipMallocManaged(&points, n * sizeof(int)));
  must(hipMallocManaged(&centres, CENTRES * sizeof(int)));
  must(hipMallocManaged(&labels, n * sizeof(int)));
  std::copy_n(noise<int>(n, 1000).begin(), n, points);
  std::copy_n(points, CENTRES, centres);
  for (int round = 0; round < 3; round++) {
    assign<<<blocks_for(n, 128), 128>>>(points, centres, labels, n);
    must(hipDeviceSynchronize());
    int sums[CENTRES] = {}, counts[CENTRES] = {};
    for (int i = 0; i < n; i++) {
      if (labels[i] != nearest(points[i], centres)) return 1;
      sums[labels[i]] += points[i], counts[labels[i]]++;
    }
    for (int c = 0; c < CENTRES; c++) centres[c] = sums[c] / std::max(counts[c], 1);
  }
  return 0;
}
