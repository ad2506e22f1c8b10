// Lines that the optimizer copies.
#include "must.h"

__global__ void fixed(volatile int *out, int seed) {
  int i = threadIdx.x;
#pragma unroll
  for (int k = 0; k < 4; k++) {
    out[k * 64 + i] = seed * k + i; // @fixed
  }
}

__global__ void counted(volatile int *out, int n) {
  int i = threadIdx.x;
#pragma unroll 4
  for (int k = 0; k < n; k++) { // @header
    int v = out[k * 64 + i]; // @load
    out[k * 64 + i] = v * 3 + k; // @counted
  }
}

__global__ void switched(volatile int *out, int n, bool twice) {
  int i = threadIdx.x;
#pragma nounroll
  for (int k = 0; k < n; k++) {
    out[i] = k; // @switched
    if (twice) out[i + 64] = k;
  }
}

__global__ void once(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x; // @index
  if (i < n) { // @test
    float a = in[i] * 2 + in[i + 1]; // @a
    float b = i % 2 ? in[i + 2] / a : sqrtf(a); // @b
    out[i] = a * b + in[i + 3]; // @sum
  }
}

int main() {
  int *out;
  must(hipMalloc(&out, 1024 * sizeof(int)));
  fixed<<<1, 64>>>(out, 5);
  counted<<<1, 64>>>(out, 7);
  switched<<<1, 64>>>(out, 3, true);
  switched<<<1, 64>>>(out, 3, false);
  once<<<1, 64>>>((float *)out, (float *)out + 512, 60);
  must(hipDeviceSynchronize());
}
