// One kernel, as a few groups that loop for long and as many that don't. Both become compiled code.
#include <hip/hip_runtime.h>

__global__ void mix(unsigned *out, int rounds) {
  int i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned state = i;
  for (int round = 0; round < rounds; ++round) {
    long long wide = -4096LL * i * i - round;
    signed char small = state;
    float half = 0.5f * i + round;
    out[i] = state + wide + small + half; // @store
    state = state * 1664525 + 1013904223;
  }
}

int main() {
  unsigned *out;
  if (hipMalloc(&out, 100 * 120 * sizeof *out) || hipMemset(out, 0, 100 * 120 * sizeof *out)) return 1;
  mix<<<2, dim3(24, 5)>>>(out, 100);
  mix<<<100, dim3(24, 5)>>>(out, 1);
  return hipDeviceSynchronize();
}
