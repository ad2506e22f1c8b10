// Steps of a five-point stencil between two grids, whose borders stay as they are.
#include "common.h"

__global__ void relax(const float *from, float *to, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * side + x;
  if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
    to[i] = (from[i - 1] + from[i + 1] + from[i - side] + from[i + side]) / 4;
}

int main() {
  const int side = 20, size = side * side;
  auto grid = noise<float>(size, 100);
  float *from = device_array<float>(size), *to = device_array<float>(size);
  must(hipMemcpy(from, grid.data(), size * sizeof(float), hipMemcpyHostToDevice));
  must(hipMemcpy(to, grid.data(), size * sizeof(float), hipMemcpyHostToDevice));
  for (int step = 0; step < 3; step++) {
    relax<<<dim3(2, 2), dim3(16, 16)>>>(from, to, side);
    std::swap(from, to);
    auto old = grid;
    for (int y = 1; y < side - 1; y++)
      for (int i = y * side + 1; i < (y + 1) * side - 1; i++)
        grid[i] = (old[i - 1] + old[i + 1] + old[i - side] + old[i + side]) / 4;
  }
  return download(from, size) != grid;
}
