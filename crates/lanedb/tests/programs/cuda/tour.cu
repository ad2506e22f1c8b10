// Every kind of variable, a call, divergence and a barrier, in two blocks of a warp and a half.
#include <cstdio>

struct Scale {
  int offset;
  float factor;
};

__constant__ int weights[4] = {2, 3, 5, 7};
__device__ int bias = 100;

__device__ __noinline__ int triangle(int n) {
  if (n <= 1)
    return n; // @bottom
  int rest = triangle(n - 1); // @recurse
  return rest + n;
}

__device__ __forceinline__ float scaled(Scale scale, int value) {
  float product = scale.factor * value; // @product
  return product + scale.offset;
}

__global__ void tour(const int *in, float *out, Scale scale) {
  __shared__ int tile[48];
  int index = blockIdx.x * blockDim.x + threadIdx.x; // @first
  int pair[2] = {in[index], weights[index % 4]};
  double half = pair[0] / 2.0;
  long long wide = (1LL << 40) + index;
  bool odd = index % 2; // @odd
  if (odd) // @branch
    tile[threadIdx.x] = pair[0] * pair[1]; // @then
  else
    tile[threadIdx.x] = bias + pair[0]; // @else
  __syncthreads(); // @barrier
  int mirror = tile[47 - threadIdx.x]; // @mirror
  int sum = triangle(3); // @call
  out[index] = scaled(scale, mirror + sum) + half + (wide >> 40) + odd; // @store
}

int main() {
  int numbers[96], *in;
  float results[96], *out;
  for (int i = 0; i < 96; i++)
    numbers[i] = 10 * i;
  cudaMalloc(&in, sizeof numbers);
  cudaMalloc(&out, sizeof results);
  cudaMemcpy(in, numbers, sizeof numbers, cudaMemcpyHostToDevice);
  tour<<<2, 48>>>(in, out, Scale{4, 0.5f});
  cudaError_t status = cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
  printf("status %d, results[53] = %g\n", status, results[53]); // @done
}
