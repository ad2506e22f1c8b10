// Mistakes that only one late block makes, in launches whose other blocks are skimmed.
#include <string.h>

constexpr int MANY = 1500, SIZE = 64, LATE = 1400;

#define SKIMMED(name) __global__ void name(int *a, const int *odds)
#define ODD int t = threadIdx.x, i = blockIdx.x * SIZE + t, odd = odds[blockIdx.x]

SKIMMED(narrow_mask) {
  __shared__ int part[SIZE];
  ODD;
  part[t] = i;
  __syncwarp(odd ? 0xffffu << (t & 16) : ~0u);
  a[i] = part[t ^ 16]; // @late-half
}

SKIMMED(overwrite) {
  ODD;
  a[i] = a[i ^ odd] + 1; // @late-overwrite
}

SKIMMED(odd_word) {
  ODD;
  a[i] = *(const int *)((const char *)odds + 4 * t + odd); // @late-word
}

int main(int, char **argv) {
  int *a, *odds, one = 1;
  if (cudaMalloc(&a, 4 * MANY * SIZE) || cudaMemset(a, 0, 4 * MANY * SIZE)) return 1;
  if (cudaMalloc(&odds, 4 * MANY) || cudaMemset(odds, 0, 4 * MANY)) return 1;
  if (cudaMemcpy(odds + LATE, &one, 4, cudaMemcpyHostToDevice)) return 1;
#define CASE(kernel) if (!strcmp(argv[1], #kernel)) kernel<<<MANY, SIZE>>>(a, odds);
  CASE(narrow_mask) CASE(overwrite) CASE(odd_word)
  return cudaDeviceSynchronize() != cudaSuccess;
}
