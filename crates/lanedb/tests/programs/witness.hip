// A kernel that copies each of its variables to memory, so that a debugger's view of them can be checked.
#include "must.h"

struct Pair {
  int index;
  float weight;
};

struct Seen {
  int count, lane_value, index, uniform, turn;
  unsigned char byte;
  short narrow;
  bool odd;
  long wide;
  float weight, total;
  double precise;
  const int *pointer;
};

__device__ Seen seen[128];
__device__ int inputs[128];

__global__ void witness(int count, long *sink) {
  const int *pointer = &inputs[threadIdx.x];
  int lane_value = *pointer + threadIdx.x * 7 - 100;
  int uniform = count * 3 + blockIdx.x;
  unsigned char byte = lane_value * 5;
  short narrow = -lane_value * 30;
  bool odd = lane_value & 1;
  long wide = lane_value * 10000000000L;
  double precise = lane_value / 3.0;
  Pair pair = {lane_value + 1, lane_value * 0.5f};
  float total = 0;
  for (int turn = 0; turn < count; turn++) {
    total += pair.weight * turn;
    seen[threadIdx.x] = {count, lane_value, pair.index, uniform, turn, byte, narrow, odd, wide, pair.weight, total, precise, pointer};
    asm volatile("s_nop 0" ::: "memory"); // @written
    sink[threadIdx.x] += lane_value + uniform + byte + narrow + odd + wide + pair.index + long(precise + total) + *pointer;
  }
}

int main() {
  long *sink;
  must(hipMalloc(&sink, 128 * sizeof(long)));
  witness<<<1, 128>>>(3, sink);
  must(hipDeviceSynchronize());
}
