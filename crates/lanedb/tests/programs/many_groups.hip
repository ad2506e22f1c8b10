// So many short groups that they are compiled whole. The last launch reads past its buffer in one late thread.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

constexpr int GROUPS = 8192, SIZE = 128, COUNT = GROUPS * SIZE;

__global__ void pair_up(const int *in, int *out, int stray) {
  __shared__ int tile[SIZE];
  int i = blockIdx.x * SIZE + threadIdx.x;
  tile[threadIdx.x] = in[i == stray ? 2 * COUNT : i]; // @load
  __syncthreads();
  out[i] += tile[threadIdx.x] + tile[SIZE - 1 - threadIdx.x]; // @store
}

__attribute__((noinline)) void launch(const int *in, int *out, int stray = -1) {
  pair_up<<<GROUPS, SIZE>>>(in, out, stray);
  if (hipDeviceSynchronize() != hipSuccess) std::abort();
}

__attribute__((noinline)) void report(const int *out) {
  std::vector<int> sums(COUNT);
  if (hipMemcpy(sums.data(), out, COUNT * sizeof(int), hipMemcpyDeviceToHost) != hipSuccess) std::abort();
  int wrong = 0, rounds = sums[0] / (SIZE - 1);
  for (int i = 0; i < COUNT; ++i) wrong += sums[i] != rounds * (i / SIZE * SIZE * 2 + SIZE - 1);
  std::printf("%d rounds, %d wrong\n", rounds, wrong);
  std::fflush(stdout);
}

int main() {
  std::vector<int> numbers(COUNT);
  for (int i = 0; i < COUNT; ++i) numbers[i] = i;
  int *in, *out;
  if (hipMalloc(&out, COUNT * sizeof(int)) || hipMalloc(&in, COUNT * sizeof(int))) return 1;
  if (hipMemcpy(in, numbers.data(), COUNT * sizeof(int), hipMemcpyHostToDevice) || hipMemset(out, 0, COUNT * sizeof(int))) return 1;
  for (int part = 0; part < 2; ++part) {
    for (int round = 0; round < 5; ++round) launch(in, out);
    report(out);
  }
  launch(in, out, 8000 * SIZE + 70);
}
