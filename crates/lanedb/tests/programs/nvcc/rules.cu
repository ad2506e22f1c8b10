// Mistakes that only CUDA has, and their correct twins.
#include <string.h>

__global__ void no_syncwarp(int *a) {
  __shared__ int part[32];
  part[threadIdx.x] = threadIdx.x + 1;
  a[threadIdx.x] = part[threadIdx.x ^ 1]; // @neighbour
}

__global__ void too_narrow(int *a) {
  a[threadIdx.x] = threadIdx.x + 1;
  __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
  a[32 + threadIdx.x] = a[threadIdx.x ^ 16]; // @other-half
}

__global__ void overwrite(int *a) {
  a[32 + threadIdx.x] = a[threadIdx.x / 2 + a[threadIdx.x + 64]];
  a[threadIdx.x] = 1; // @overwrite
}

__global__ void outside_mask(int *a) {
  a[threadIdx.x] = __shfl_sync(0xffff, a[32 + threadIdx.x], 0); // @mask
}

__global__ void odd_vector(int *a) {
  ((int4 *)(a + 2))[threadIdx.x] = make_int4(1, 2, 3, threadIdx.x); // @vector
}

__global__ void odd_word(int *a) {
  ((int *)((char *)a + 2))[threadIdx.x] = 1; // @word
}

__global__ void odd_double(int *a) {
  extern __shared__ float pool[];
  double *sums = (double *)(pool + 1 + a[0]);
  sums[threadIdx.x] = 1; // @double
}

struct Triple { char bytes[3]; };
struct Words { int words[4]; };

__global__ void correct(int *a) {
  __shared__ int part[32], flag;
  const int t = threadIdx.x;
  part[t] = t, flag = 1;
  a[t] = flag;
  __syncwarp();
  for (int step = 16; step; step /= 2) {
    if (t < step) part[t] += part[t + step];
    __syncwarp();
  }
  if (t < 16) a[32 + t] = t, __syncwarp(0xffff), a[48 + t] = a[32 + (t ^ 8)];
  ((char *)(a + 64))[t] = t;
  ((Triple *)(a + 100))[t] = ((Triple *)(a + 200))[t];
  ((Words *)(a + 301))[t] = ((Words *)(a + 501))[t];
  ((int4 *)(a + 700))[t] = make_int4(t, t, t, part[0]);
  if (t >= 20) return;
  a[900 + t] = __ballot_sync(~0u, t & 1);
}

int main(int, char **argv) {
  int *a;
  if (cudaMalloc(&a, 4096) || cudaMemset(a, 0, 4096)) return 1; // @allocate
#define CASE(kernel) if (!strcmp(argv[1], #kernel)) kernel<<<1, 32, 512>>>(a);
  CASE(no_syncwarp) CASE(too_narrow) CASE(overwrite) CASE(outside_mask) CASE(odd_vector) CASE(odd_word) CASE(odd_double)
  CASE(correct)
  if (!strcmp(argv[1], "long_fill")) cudaMemset(a, 0, 4097); // @fill
  if (!strcmp(argv[1], "deep_block")) correct<<<1, dim3(1, 1, 65)>>>(a); // @deep
  return cudaDeviceSynchronize() != cudaSuccess;
}
