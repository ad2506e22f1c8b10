// Transposes a matrix through shared memory. It lacks a barrier, so on a real GPU it is right on some runs only.
#include <hip/hip_runtime.h>

constexpr int SIDE = 64, TILE = 16;

__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[TILE][TILE];
  int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * SIDE + left + threadIdx.x];
  out[(left + threadIdx.y) * SIDE + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

int main() {
  constexpr size_t size = SIDE * SIDE * sizeof(float);
  float *in, *out;
  if (hipMalloc(&in, size) || hipMalloc(&out, size) || hipMemset(in, 0, size)) return 2;
  transpose<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(in, out);
  return hipDeviceSynchronize();
}
