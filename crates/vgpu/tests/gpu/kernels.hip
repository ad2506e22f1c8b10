// Every kernel takes one buffer and one number, so that the tests can launch them all alike.
#include <hip/hip_runtime.h>

#define KERNEL extern "C" __global__ void

__device__ int table[4] = {10, 20, 30, 40};
__device__ int *last_entry = &table[3];

static __device__ unsigned global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL count(int *out, int) { atomicAdd(out, 1); }

KERNEL number(int *out, int first) { out[global_id()] = first + global_id(); }

KERNEL read_table(int *out, int index) { out[0] = table[index] + *last_entry; }

KERNEL poke(int *out, int index) { out[threadIdx.x == 70 ? index : 0] = 1; }

// Each group waits for the one after it, so the first can't end until the last has begun.
KERNEL wait_for_next_group(int *done, int) {
  if (threadIdx.x) return;
  if (blockIdx.x + 1 < gridDim.x)
    while (!atomicAdd(done + blockIdx.x + 1, 0)) {}
  atomicExch(done + blockIdx.x, 1);
}

KERNEL wait_for_flag(int *flag, int) {
  if (threadIdx.x == 64)
    while (!atomicAdd(flag, 0)) {}
  __syncthreads();
}

KERNEL greet(int *, int value) {
  if (threadIdx.x < 2) printf("%s %d from %u: %.1f\n", "a greeting that needs several packets", value, threadIdx.x, 0.5);
}

KERNEL use_heap(int *out, int size) {
  int *block = static_cast<int *>(malloc(size * sizeof(int)));
  for (int i = 0; i < size; ++i) __atomic_store_n(block + i, i, __ATOMIC_RELAXED);
  int sum = 0;
  for (int i = 0; i < size; ++i) sum += __atomic_load_n(block + i, __ATOMIC_RELAXED);
  free(block);
  out[global_id()] = sum;
}

static __device__ __noinline__ int collatz_steps(unsigned n) {
  int steps = 0;
  for (; n > 1; ++steps) n = n & 1 ? 3 * n + 1 : n / 2;
  return steps;
}

// Barriers, atomics, calls and divergence, with a result that depends on the order of waves.
KERNEL mingle(int *data, int rounds) {
  __shared__ int ring[128];
  int mine = global_id();
  for (int round = 0; round < rounds; ++round) {
    ring[threadIdx.x] = mine + atomicAdd(data, 1);
    __syncthreads();
    int theirs = ring[(threadIdx.x + 65) % 128];
    __syncthreads();
    if (theirs % 3) mine += collatz_steps(theirs % 32);
    else atomicXor(data + 1 + theirs % 8, mine);
  }
  data[16 + global_id()] += mine;
}
