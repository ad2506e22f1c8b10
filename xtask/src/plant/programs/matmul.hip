// A product of square matrices, through two tiles of shared memory.
#include "common.h"

constexpr int TILE = 16;

__global__ void multiply(const float *a, const float *b, float *c, int n) {
  __shared__ float left[TILE][TILE];
  __shared__ float right[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

int main() {
  const int n = 32, size = n * n;
  auto first = noise<float>(size, 10), second = noise<float>(size, 10, 2);
  float *a = device_array<float>(size), *b = device_array<float>(size), *c = device_array<float>(size);
  must(hipMemcpy(a, first.data(), size * sizeof(float), hipMemcpyHostToDevice));
  must(hipMemcpy(b, second.data(), size * sizeof(float), hipMemcpyHostToDevice));
  multiply<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(a, b, c, n);
  std::vector<float> expected(size);
  for (int i = 0; i < size; i++)
    for (int k = 0; k < n; k++) expected[i] += first[i / n * n + k] * second[k * n + i % n];
  return download(c, size) != expected;
}
