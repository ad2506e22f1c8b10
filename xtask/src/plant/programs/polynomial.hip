// A ratio of polynomials whose coefficients are tables of the device, written to pinned memory.
#include "common.h"

constexpr int TERMS = 4;

__device__ int numerator[TERMS] = {3, 1, 4, 1};
__device__ int denominator[TERMS] = {2, 7, 1, 8};

__global__ void evaluate(const int *xs, int *ys, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int above = 0;
  int below = 0;
  for (int k = 0; k < TERMS; k++) above = above * xs[i] + numerator[k];
  for (int k = 0; k < TERMS; k++) below = below * xs[i] + denominator[k];
  ys[i] = 100 * above / below;
}

int main() {
  const int n = 100;
  auto values = noise<int>(n, 20);
  int *xs = device_array<int>(n), *ys;
  hipEvent_t done;
  must(hipEventCreate(&done));
  must(hipHostMalloc(&ys, n * sizeof(int)));
  must(hipMemcpy(xs, values.data(), n * sizeof(int), hipMemcpyHostToDevice));
  evaluate<<<1, 128>>>(xs, ys, n);
  must(hipEventRecord(done));
  must(hipEventSynchronize(done));
  for (int &x : values) x = 100 * (((3 * x + 1) * x + 4) * x + 1) / (((2 * x + 7) * x + 1) * x + 8);
  return !std::equal(values.begin(), values.end(), ys);
}
