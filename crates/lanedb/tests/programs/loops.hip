// Loops as kernels have them. A comment says how often its line runs in the one wave of its kernel.
#include "must.h"

constexpr int TILE = 8;

__global__ void matmul(float *c, const float *a, const float *b, int n) {
  __shared__ float as[TILE][TILE], bs[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y; // runs 1
  float sum = 0;
  for (int t = 0; t < n / TILE; t++) {
    as[y][x] = a[y * n + t * TILE + x]; // runs 3
    bs[y][x] = b[(t * TILE + y) * n + x]; // runs 3
    __syncthreads(); // runs 3
    for (int k = 0; k < TILE; k++)
      sum += as[y][k] * bs[k][x]; // runs 24
    __syncthreads(); // runs 3
  }
  c[y * n + x] = sum; // runs 1
}

__global__ void naive(float *c, const float *a, const float *b, int n) {
  int col = blockIdx.x * blockDim.x + threadIdx.x; // runs 1
  float sum = 0;
  if (col < n) { // runs 1
#pragma unroll 4
    for (int k = 0; k < n; k++) {
      sum += a[k] * b[k * n + col]; // runs 11
    }
    c[col] = sum; // runs 1
  }
}

__global__ void reduce(float *out, const float *in) {
  __shared__ float part[64];
  int i = threadIdx.x;
  part[i] = in[i]; // runs 1
  __syncthreads(); // runs 1
  for (int s = 32; s > 0; s /= 2) {
    if (i < s) // runs 6
      part[i] += part[i + s]; // runs 6
    __syncthreads(); // runs 6
  }
  if (i == 0) // runs 1
    *out = part[0]; // runs 1
}

__global__ void shuffle(float *out, const float *in) {
  float v = in[threadIdx.x]; // runs 1
  for (int offset = 32; offset; offset /= 2)
    v += __shfl_down(v, offset); // runs 6
  out[threadIdx.x] = v; // runs 1
}

__global__ void stencil(float *out, const float *in, int w) {
  int i = threadIdx.x;
  float sum = 0;
  for (int dy = 0; dy < 3; dy++)
    for (int dx = 0; dx < 3; dx++) {
      float v = in[dy * w + dx * 3 + i]; // runs 9
      sum += v * v;
    }
  out[i] = sum; // runs 1
}

__device__ float square(float v) {
  return v * v + 1; // runs 5
}

__global__ void registers(float *out, const float *in, float scale) {
  float r[4];
  for (int j = 0; j < 4; j++)
    r[j] = in[j * 64 + threadIdx.x]; // runs 4
  for (int j = 0; j < 4; j++)
    r[j] = square(r[j]) * scale; // runs 4
  for (int j = 0; j < 4; j++)
    out[j * 64 + threadIdx.x] = r[j]; // runs 4
  out[300] = square(scale) + in[1] * in[70] + in[200]; // runs 1
}

__global__ void stride(int *out, const int *in, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    int v = in[i] + in[i + 500]; // runs 5
    if (v < 0) // runs 5
      v = in[-v];
    out[i] = v / n; // runs 5
  }
}

__global__ void horner(float *out, float x) {
  float p = threadIdx.x;
  for (int d = 0; d < 5; d++) {
    p = p * x + d; // runs 5
  }
  unsigned h = threadIdx.x;
  for (int round = 0; round < 3; round++) {
    h ^= h << 13; // runs 3
    h ^= h >> 17; // runs 3
    h *= 2654435761u; // runs 3
  }
  out[threadIdx.x] = p + h; // runs 1
}

struct Big { double a, b, c, d, e; };

__global__ void wide(Big *out, const Big *in, unsigned long *h, int n, int d) {
  unsigned long hash = h[threadIdx.x];
  double best = 0;
#pragma nounroll
  for (int k = 0; k < n; k++) { // runs 1
    out[k * 64 + threadIdx.x] = in[k * 64 + threadIdx.x]; // runs 3
    hash ^= h[k * 64 + threadIdx.x]; // runs 3
    int q = (int)hash / (d + k); // runs 3
    double r = in[k].a / q; // runs 3
    best = r > best ? r : best; // runs 3
    hash *= hash + q; // runs 3
    float e = expf(r) + sqrtf(q); // runs 3
    atomicAdd((float *)h + 900, e); // runs 3
  }
  h[threadIdx.x] = hash + best; // runs 1
}

__global__ void vectors(float4 *out, const float4 *in, int n) {
  float4 sum = {};
#pragma unroll
  for (int k = 0; k < 3; k++) {
    float4 v = in[k * 64 + threadIdx.x]; // runs 3
    sum += v; // runs 3
    out[k * 64 + threadIdx.x] = sum; // runs 3
  }
}

__global__ void guarded(int *out, const int *in, int n) {
#pragma unroll
  for (int k = 0; k < 4; k++) {
    int i = k * 64 + threadIdx.x;
    if (i < n) // runs 4
      out[i] = in[i] / n; // runs 3
  }
  int left = 3;
  while (left) {
    out[300 + left * 64 + threadIdx.x] = left; // runs 3
    left--;
  }
}

__global__ void nested(float *out, const float *in, int n, int m) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    float row = in[i * 64 + threadIdx.x]; // runs 3
    for (int j = 0; j < m; j++) {
      sum += row * in[j * 64 + threadIdx.x]; // runs 30
    }
    out[i * 64 + threadIdx.x] = sum; // runs 3
  }
}

template <int N> __device__ float dot(const float *a, const float *b) {
  float s = 0;
  for (int k = 0; k < N; k++)
    s = fmaf(a[k * 64], b[k * 128], s);
  return s;
}

__global__ void twice(float *out, const float *in, bool flag) {
  float a = dot<4>(in + threadIdx.x, in + 1 + threadIdx.x);
  if (flag) // runs 1
    out[threadIdx.x] = a; // runs 1
  else
    out[threadIdx.x + 64] = a * 2; // runs 0
  out[200 + threadIdx.x] = dot<4>(in + 7 + threadIdx.x, in + 9 + threadIdx.x); // runs 1
  out[500] = 1, out[600] = 2; // runs 1
}

__global__ void scan(int *out) {
  __shared__ int t[64];
  int i = threadIdx.x;
  t[i] = out[i];
  for (int o = 1; o < blockDim.x; o *= 2) {
    __syncthreads(); // runs 6
    int v = i >= o ? t[i - o] : 0; // runs 6
    __syncthreads(); // runs 6
    t[i] += v; // runs 6
  }
  out[i] = t[i]; // runs 1
}

int main() {
  float *a, *c;
  must(hipMalloc(&a, 1 << 16));
  must(hipMalloc(&c, 1 << 16));
  must(hipMemset(a, 0, 1 << 16));
  matmul<<<1, dim3(8, 8)>>>(c, a, a, 24);
  naive<<<1, 64>>>(c, a, a, 11);
  reduce<<<1, 64>>>(c, a);
  shuffle<<<1, 64>>>(c, a);
  stencil<<<1, 64>>>(c, a, 100);
  registers<<<1, 64>>>(c, a, 2);
  stride<<<1, 64>>>((int *)c, (int *)a, 320);
  horner<<<1, 64>>>(c, 2);
  wide<<<1, 64>>>((Big *)c, (Big *)a, (unsigned long *)a + 4000, 3, 1);
  vectors<<<1, 64>>>((float4 *)c, (float4 *)a, 1);
  guarded<<<1, 64>>>((int *)c, (int *)a, 150);
  nested<<<1, 64>>>(c, a, 3, 10);
  twice<<<1, 64>>>(c, a, true);
  scan<<<1, 64>>>((int *)c);
  must(hipDeviceSynchronize());
}
