// threads COUNT own|null|device: so many host threads each launch a tiny kernel and wait for it, time after time. They
// launch into streams of their own or into the null stream, and wait for that stream or for the whole device.
#include <hip/hip_runtime.h>

#include <cstdlib>
#include <pthread.h>
#include <string>
#include <thread>
#include <vector>

constexpr int ROUNDS = 200;

__global__ void increment(int *cell) { atomicAdd(cell, 1); }

void must(hipError_t status) {
  if (status != hipSuccess) std::abort();
}

int main(int, char **arguments) {
  int count = std::atoi(arguments[1]), *cell, total = 0;
  std::string way = arguments[2];
  must(hipMalloc(&cell, sizeof total));
  must(hipMemset(cell, 0, sizeof total));
  pthread_barrier_t start;
  pthread_barrier_init(&start, nullptr, count);
  auto work = [&] {
    hipStream_t stream = nullptr;
    if (way != "null") must(hipStreamCreate(&stream));
    pthread_barrier_wait(&start);
    for (int round = 0; round < ROUNDS; ++round) {
      increment<<<1, 1, 0, stream>>>(cell);
      must(way == "device" ? hipDeviceSynchronize() : hipStreamSynchronize(stream));
    }
  };
  std::vector<std::thread> threads;
  for (int index = 0; index < count; ++index) threads.emplace_back(work);
  for (auto &thread : threads) thread.join();
  must(hipMemcpy(&total, cell, sizeof total, hipMemcpyDeviceToHost));
  return total != count * ROUNDS;
}
