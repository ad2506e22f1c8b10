// What nvcc takes and clang, left to itself, refuses or reads otherwise.
#include <stdio.h>

#include <type_traits>

using namespace std;

// Nothing has included <complex>.
struct complex {
  float re = 7, im = 7;
  __device__ float sum() const;
};
float complex::sum() const { return re + im; }

__host__ __device__ int twice(int);
int twice(int x) { return 2 * x; }

inline __device__ float never_called(float x) {
  asm("ex2.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

template <int N> __global__ void mixed(int *out, short small, unsigned char byte) {
  static_assert(is_same<decltype(min(small, 1u)), unsigned>::value, "");
  static_assert(is_same<decltype(max(byte, small)), int>::value, "");
  static_assert(is_same<decltype(pow(1.f, 2)), double>::value && is_same<decltype(j0(1.f)), float>::value, "");
  __shared__ complex tile[N];
#pragma unroll
  tile[threadIdx.x].re = min(small, 9u), tile[threadIdx.x].im = max(byte, small);
  __syncthreads();
  out[threadIdx.x] = twice(tile[N - 1 - threadIdx.x].sum()); // @sum
  // PTX clamps the amount of a shift.
  if ((1u << (small + 29)) - 1 != ~0u || -8 >> byte != -1 || ~0ull >> byte || 1 << small != 8) out[threadIdx.x] = 0;
}

int main() {
  int *out;
  cudaMallocManaged(&out, 8);
  mixed<2> << <1, 2 >> > (out, 3, 200);
  cudaDeviceSynchronize();
  printf("%d %.6f %.6f\n", out[1], erfinv(0.5), normcdfinv(0.975));
}
