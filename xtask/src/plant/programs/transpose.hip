// A transpose through a padded tile, of a matrix whose sides are no multiples of the tile's.
#include "common.h"

constexpr int TILE = 16;

__global__ void transpose(const float *in, float *out, int width, int height) {
  __shared__ float tile[TILE][TILE + 1];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  if (x < width && y < height) tile[threadIdx.y][threadIdx.x] = in[y * width + x];
  __syncthreads();
  x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
  if (x < height && y < width) out[y * height + x] = tile[threadIdx.x][threadIdx.y];
}

int main() {
  const int width = 27, height = 20, size = width * height;
  auto values = noise<float>(size, 1000);
  float *in = device_array<float>(size), *out = device_array<float>(size);
  must(hipMemcpy(in, values.data(), size * sizeof(float), hipMemcpyHostToDevice));
  transpose<<<dim3(blocks_for(width, TILE), blocks_for(height, TILE)), dim3(TILE, TILE)>>>(in, out, width, height);
  must(hipDeviceSynchronize());
  std::vector<float> expected(size);
  for (int i = 0; i < size; i++) expected[i % width * height + i / width] = values[i];
  return download(out, size) != expected;
}
