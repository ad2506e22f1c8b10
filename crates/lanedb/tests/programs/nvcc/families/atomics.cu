#include <cuda/atomic>
#include <cuda_fp16.h>

#include "family.h"

// Each thread has a cell of its own, so the result is what the function returns and what it leaves.
#define ATOMIC(T, start, call)                                                                                         \
  {                                                                                                                    \
    T *cell = (T *)&cells[t.index];                                                                                    \
    *cell = start, t.record("old " #T " " #call, call), t.record("new " #T " " #call, *cell);                          \
  }

__global__ void atomics(Table *table) {
  __shared__ Bits cells[THREADS];
  __shared__ unsigned total;
  Thread t(table);
  const unsigned a = t.u[0], b = t.u[1];
  const Bits x = t.wide[0], y = t.wide[1];
  ATOMIC(int, a, atomicAdd(cell, b))
  ATOMIC(int, a, atomicSub(cell, b))
  ATOMIC(int, a, atomicMin(cell, b))
  ATOMIC(unsigned, a, atomicMax_block(cell, b))
  ATOMIC(unsigned, a, atomicInc(cell, b))
  ATOMIC(unsigned, a, atomicDec(cell, b))
  ATOMIC(unsigned, a, atomicCAS(cell, b, 7))
  ATOMIC(unsigned short, a, atomicCAS(cell, b, 7))
  ATOMIC(Bits, x, atomicXor(cell, y))
  ATOMIC(long long, x, atomicMax(cell, y))
  ATOMIC(Bits, x, atomicExch(cell, y))
  ATOMIC(float, int(a), atomicAdd(cell, .5f))
  ATOMIC(double, t.d[0], atomicAdd(cell, t.d[1]))
  ATOMIC(__half, float(a % 99), atomicAdd(cell, __half(.3f)))
  if (t.index == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, a);
  __syncthreads();
  RECORD(total);
  __syncthreads();
  cuda::atomic_ref<unsigned, cuda::thread_scope_block> reference(total);
  reference.fetch_max(b, cuda::memory_order_relaxed);
  __syncthreads();
  RECORD(reference.load(cuda::std::memory_order_acquire));
}

FAMILY(atomics) { tabulate(atomics); }
