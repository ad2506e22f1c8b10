// Two kernels have the same shared variables at different places.
#include <hip/hip_runtime.h>

__shared__ int common[32];

__device__ __noinline__ int swap_halves(int value) {
  __shared__ int slots[64];
  slots[threadIdx.x] = value;
  __syncthreads();
  return slots[threadIdx.x ^ 32] + common[1]; // @swap
}

__device__ __noinline__ int count_up(int value) {
  __shared__ short counts[300];
  counts[threadIdx.x] = value;
  return counts[__syncthreads_or(value)];
}

__global__ void first(int *out) {
  __shared__ int own[128];
  own[threadIdx.x] = 100 + threadIdx.x, common[threadIdx.x % 32] = 1;
  const int sum = count_up(1) + swap_halves(10 + threadIdx.x);
  out[threadIdx.x] = sum + own[63 - threadIdx.x];
}

__global__ void second(int *out) {
  __shared__ char own[7];
  own[threadIdx.x % 7] = 'a', common[threadIdx.x % 32] = 2;
  const int sum = swap_halves(20 + threadIdx.x);
  out[threadIdx.x] = sum + own[threadIdx.x % 5];
}

__global__ void third(int *out) { out[threadIdx.x] = count_up(3); }

int main() {
  int *out;
  if (hipMalloc(&out, 256)) return 1;
  first<<<1, 64>>>(out), second<<<1, 64>>>(out), third<<<1, 64>>>(out);
  return hipDeviceSynchronize();
}
