// The order of streams, events and host callbacks.
#include "expect.h"

#include <pthread.h>

hipStream_t create(unsigned flags = hipStreamDefault) {
  hipStream_t stream;
  must(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

void side_by_side() {
  Gate gate;
  hipStream_t waiter = create(), opener = create();
  pass<<<1, 1, 0, waiter>>>(gate.flag);
  gives(hipErrorNotReady, hipStreamQuery(waiter));
  gives(hipErrorNotReady, hipStreamQuery(nullptr));
  store<<<1, 1, 0, opener>>>(gate.flag, 1);
  must(hipStreamSynchronize(waiter));
  must(hipStreamDestroy(waiter));
  gives(hipErrorContextIsDestroyed, hipStreamDestroy(waiter));
}

void null_stream_takes_turns() {
  Gate gate;
  hipStream_t first = create(), second = create(), free = create(hipStreamNonBlocking);
  int *order = zeroed<int>();
  must(hipDeviceSynchronize());
  pass<<<1, 1, 0, first>>>(gate.flag);
  append<<<1, 1, 0, first>>>(order, 2);
  append<<<1, 1>>>(order, 3);
  append<<<1, 1, 0, second>>>(order, 4);
  append<<<1, 1, 0, free>>>(order, 1);
  must(hipStreamSynchronize(free));
  gate.open();
  expect(fetch(order) == 1234);
}

void events() {
  Gate gate;
  hipStream_t first = create(), second = create();
  hipEvent_t start, stop, untimed;
  must(hipEventCreate(&start)), must(hipEventCreate(&stop));
  must(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
  float elapsed;
  must(hipEventQuery(stop));
  gives(hipErrorInvalidHandle, hipEventElapsedTime(&elapsed, start, stop));
  int *order = zeroed<int>();
  must(hipEventRecord(start, first));
  pass<<<1, 1, 0, first>>>(gate.flag);
  append<<<1, 1, 0, first>>>(order, 1);
  must(hipEventRecord(untimed, first));
  must(hipStreamWaitEvent(second, untimed));
  // The wait is for that recording, whatever becomes of the event.
  must(hipEventDestroy(untimed));
  append<<<1, 1, 0, second>>>(order, 2);
  must(hipEventRecord(stop, second));
  expect(hipEventQuery(stop) == hipErrorNotReady && hipGetLastError() == hipSuccess);
  gives(hipErrorNotReady, hipEventElapsedTime(&elapsed, start, stop));
  gate.open();
  must(hipEventSynchronize(stop));
  must(hipEventElapsedTime(&elapsed, start, stop));
  expect(elapsed > 0 && fetch(order) == 12);
}

void callbacks() {
  hipStream_t stream = create();
  int *order;
  must(hipHostMalloc(&order, sizeof *order));
  store<<<1, 1, 0, stream>>>(order, 1);
  must(hipLaunchHostFunc(stream, [](void *order) { *(int *)order = *(int *)order * 10 + 2; }, order));
  append<<<1, 1, 0, stream>>>(order, 3);
  auto last = [](hipStream_t, hipError_t status, void *order) { *(int *)order *= status == hipSuccess ? 10 : 0; };
  must(hipStreamAddCallback(stream, last, order, 0));
  must(hipStreamSynchronize(stream));
  expect(*order == 1230);
}

// Each thread waits in its own stream for a gate that only the next one's kernel opens.
void threads() {
  constexpr long count = 16;
  static Gate gates[count + 1];
  pthread_t threads[count];
  for (long index = 0; index < count; ++index) {
    auto body = [](void *index) -> void * {
      pass<<<1, 1, 0, hipStreamPerThread>>>(gates[long(index) + 1].flag);
      store<<<1, 1, 0, hipStreamPerThread>>>(gates[long(index)].flag, 1);
      must(hipStreamSynchronize(hipStreamPerThread));
      return nullptr;
    };
    pthread_create(&threads[index], nullptr, body, (void *)index);
  }
  gates[count].open();
  for (pthread_t thread : threads) pthread_join(thread, nullptr);
  expect(*gates[0].flag == 1);
}

__global__ void increment(int *cell) { ++*cell; }

void far_ahead() {
  int *cell = zeroed<int>();
  for (int round = 0; round < 10000; ++round) increment<<<1, 1>>>(cell);
  expect(fetch(cell) == 10000);
}

int main() {
  RUN(side_by_side), RUN(null_stream_takes_turns), RUN(events), RUN(callbacks), RUN(threads), RUN(far_ahead);
}
