#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda_pipeline.h>

#include "family.h"

struct CountPhases {
  int *count;
  __device__ void operator()() const { ++*count; }
};

__global__ void asynchronous(Table *table, const unsigned *input) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  using Counting = cuda::barrier<cuda::thread_scope_block, CountPhases>;
  Thread t(table);
  const auto block = cooperative_groups::this_thread_block();
  const int opposite = THREADS - 1 - t.index;
  __shared__ alignas(16) unsigned cells[3][THREADS];
  __shared__ Barrier barrier;
  __shared__ Bits room[3][4];
  __shared__ int phases, turns;
  auto *counting = (Counting *)room[0];
  auto *latch = (cuda::latch<cuda::thread_scope_block> *)room[1];
  auto *lock = (cuda::binary_semaphore<cuda::thread_scope_block> *)room[2];
  if (t.index == 0) {
    init(&barrier, THREADS), phases = turns = 0;
    new (counting) Counting(THREADS, {&phases});
    new (latch) cuda::latch<cuda::thread_scope_block>(THREADS);
    new (lock) cuda::binary_semaphore<cuda::thread_scope_block>(1);
  }
  block.sync();

  cells[0][t.index] = t.u[0];
  barrier.wait(barrier.arrive());
  RECORD(sizeof barrier), RECORD(cells[0][opposite]);
  cuda::memcpy_async(block, cells[1], input, cuda::aligned_size_t<16>(sizeof cells[1]), barrier);
  barrier.arrive_and_wait();
  RECORD(cells[1][opposite]);
  if (t.index < 64) counting->arrive_and_drop();
  else counting->arrive_and_wait(), counting->arrive_and_wait();
  if (t.index % 32 == 0) lock->acquire(), turns++, lock->release();
  __syncwarp();
  latch->arrive_and_wait();
  RECORD(phases), RECORD(turns);

  auto own = cuda::make_pipeline();
  own.producer_acquire(), cuda::memcpy_async(&cells[0][t.index], input + opposite, 4, own), own.producer_commit();
  __pipeline_memcpy_async(&cells[2][t.index], input + t.index, 4, 2), __pipeline_commit(), __pipeline_wait_prior(0);
  cuda::pipeline_consumer_wait_prior<0>(own);
  RECORD(cells[0][t.index]), RECORD(cells[2][t.index]);
  own.consumer_release(), block.sync();

  // Two warps fill a ring of two stages for the others.
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const bool produces = t.index < 64;
  const auto role = produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
  auto ring = cuda::make_pipeline(block, &state, role);
  unsigned sum = 0;
  for (int batch = 0; batch < 4; batch++) {
    unsigned *stage = cells[batch % 2];
    if (produces) {
      ring.producer_acquire();
      cuda::memcpy_async(stage + t.index, input + 64 * batch + t.index, 4, ring);
      ring.producer_commit();
    } else {
      ring.consumer_wait(), sum = 3 * sum + stage[opposite % 64], ring.consumer_release();
    }
  }
  RECORD(sum);
}

FAMILY(asynchronous) {
  unsigned values[THREADS], *input;
  for (int i = 0; i < THREADS; i++) values[i] = i * 0x1234567u;
  cudaMalloc(&input, sizeof values), cudaMemcpy(input, values, sizeof values, cudaMemcpyHostToDevice);
  tabulate(asynchronous, (const unsigned *)input);
  cudaFree(input);
}
