// A 2-D grid whose blocks end in a partial wave, with lanes that branch, loop and return apart.
#include "must.h"

constexpr int WIDTH = 10, HEIGHT = 7, BLOCK = WIDTH * HEIGHT;

__global__ void branches(int *out) {
  int flat = threadIdx.y * blockDim.x + threadIdx.x; // @flat
  int score = 0; // @clear
  if (flat == 69) // @test-last
    return; // @leave
  if (flat % 2 == 0) { // @test-parity
    score = 10; // @even
  } else {
    score = 20; // @odd
  }
  for (int round = 0; round < flat % 3; ++round) // @loop
    score += 1; // @round
  out[(blockIdx.y * gridDim.x + blockIdx.x) * BLOCK + flat] = score; // @store
} // @end

int main() {
  int *out, results[6 * BLOCK];
  must(hipMalloc(&out, sizeof results));
  must(hipMemset(out, 0, sizeof results));
  branches<<<dim3(3, 2), dim3(WIDTH, HEIGHT)>>>(out);
  must(hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost));
  int total = 0;
  for (int result : results) total += result;
  std::printf("total %d\n", total);
}
