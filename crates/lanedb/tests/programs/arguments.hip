// Optimized kernels that keep or change their parameters.
#include "must.h"

struct View {
  int *data;
  short sides[2];
  __device__ int &at(int i) const { return data[i]; }
  __device__ void shrink() { sides[0]--; }
};

#define ADVANCE hidden += 2

__device__ void bump(int &value) { value++; }
__device__ int twice(int value) { return value * value; }

__global__ void keeps(int *out, char tag, double scale, View view, int mask, int unused) {
  int i = (threadIdx.x + 1) & mask; // out = 0, in a comment
  if (i < mask) *out = twice(mask) + tag;
  out[i] = i ? mask : scale * view.sides[1];
  view.at(i + 64) = view.data[1];
  asm volatile("s_nop 1" ::: "memory"); // @kept
}

__global__ void changes(int *out, int assigned, int bumped, int aliased, int hidden, View view, const int fixed) {
  out[0] = assigned + bumped + aliased + hidden + view.sides[0] + fixed; // @before
  asm volatile("s_nop 1" ::: "memory");
  assigned -= 1;
  bump(bumped);
  int &alias = aliased;
  alias = 9;
  ADVANCE;
  view.shrink();
  out += 3;
  asm volatile("s_nop 1" ::: "memory"); // @changed
}

__global__ void counts(volatile int *out, int left) {
#pragma nounroll
  do {
    out[0] = 1; // @turn
    out++;
  } while (--left);
}

int main() {
  int *out;
  must(hipMalloc(&out, 1024));
  keeps<<<1, 1>>>(out, 'x', 2.5, {out, {3, 4}}, 7, 11);
  changes<<<1, 1>>>(out, 1, 2, 3, 4, {out, {5, 6}}, 7);
  counts<<<1, 1>>>(out, 3);
  must(hipDeviceSynchronize());
}
