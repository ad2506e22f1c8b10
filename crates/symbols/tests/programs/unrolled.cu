// Loops that nvcc unrolls completely. A comment says how many copies its line has.
__global__ void recurrence(int *out, const int *in) {
  int sum = 1;
#pragma unroll
  for (int k = 0; k < 4; k++) {
    sum = sum * sum + in[k * 32 + threadIdx.x]; // copies 4
    out[k * 32 + threadIdx.x] = sum; // copies 4
  }
}

__global__ void product(float *out, const float *a, const float *b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = out[i];
  for (int k = 0; k < 8; k++)
    sum += a[k] * b[k * n + i]; // copies 8
  for (int offset = 16; offset; offset /= 2)
    sum += __shfl_down_sync(~0u, sum, offset); // copies 5
  float root = sqrtf(sum); // copies 1
  out[i] = root / n; // copies 1
}

__global__ void reduce(float *out, int n) {
  __shared__ float part[64];
  int i = threadIdx.x;
  part[i] = out[i]; // copies 1
  for (int half = 32; half > 0; half /= 2) {
    __syncthreads(); // copies 6
    if (i < half)
      part[i] += part[i + half]; // copies 6
  }
#pragma unroll
  for (int k = 0; k < 3; k++)
    atomicAdd(&out[k * n], part[0]); // copies 3
}
