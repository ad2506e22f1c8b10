// More streams than a wait for the device names one by one. With an argument, each has a thread of its own.
#include "expect.h"

#include <cstdio>
#include <thread>
#include <vector>

constexpr int THREADS = 24, ROUNDS = 10;

// Some launches are small enough for the server's own thread, and some are not.
__global__ void count(int *cell, int steps) {
  int sum = 0;
  for (volatile int step = 0; step < steps; step = step + 1) sum += step == 0;
  *cell += sum;
}

int main(int arguments, char **) {
  int *cells, wrong = 0;
  must(hipHostMalloc(&cells, THREADS * 4096));
  hipStream_t streams[THREADS];
  for (auto &stream : streams) must(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  auto work = [&](int index) {
    int *cell = cells + index * 1024;
    *cell = 0;
    for (int round = 1; round <= ROUNDS; round++) {
      count<<<1, 1, 0, streams[index]>>>(cell, index == 20 ? 2000 : 1);
      must(hipDeviceSynchronize());
      if (*cell != round) __atomic_add_fetch(&wrong, 1, __ATOMIC_RELAXED);
    }
  };
  std::vector<std::thread> threads;
  for (int index = 0; index < THREADS; index++)
    arguments > 1 ? (void)threads.emplace_back(work, index) : work(index);
  for (auto &thread : threads) thread.join();
  printf("%d wrong\n", wrong);
}
