// The pull on each of many bodies on a line, which pass through shared memory a tile at a time.
#include "common.h"

constexpr int BLOCK = 128;

__host__ __device__ float pull(float from, float to, float mass) {
  float distance = to - from;
  return mass * distance / (distance * distance + 1);
}

__global__ void forces(const float *positions, const float *masses, float *out, int n) {
  __shared__ float position[BLOCK];
  __shared__ float mass[BLOCK];
  int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
  float force = 0;
  for (int start = 0; start < n; start += BLOCK) {
    int count = min(BLOCK, n - start);
    if (t < count) {
      position[t] = positions[start + t];
      mass[t] = masses[start + t];
    }
    __syncthreads();
    if (i < n)
      for (int j = 0; j < count; j++) force += pull(positions[i], position[j], mass[j]);
    __syncthreads();
  }
  if (i < n) out[i] = force;
}

int main() {
  const int n = 150;
  auto where = noise<float>(n, 100), weight = noise<float>(n, 9, 2);
  float *positions = device_array<float>(n), *masses = device_array<float>(n), *out = device_array<float>(n);
  must(hipMemcpy(positions, where.data(), n * sizeof(float), hipMemcpyHostToDevice));
  must(hipMemcpy(masses, weight.data(), n * sizeof(float), hipMemcpyHostToDevice));
  forces<<<blocks_for(n, BLOCK), BLOCK>>>(positions, masses, out, n);
  auto results = download(out, n);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) results[i] -= pull(where[i], where[j], weight[j]);
    if (!(std::fabs(results[i]) < 1e-3)) return 1;
  }
  return 0;
}
