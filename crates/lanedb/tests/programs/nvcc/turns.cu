// Threads of one warp on different paths. NVIDIA's GPUs run all of these.
#include <stdio.h>
#include <string.h>

__global__ void two_shuffles(int *a) {
  const int t = threadIdx.x;
  if (t < 16) a[t] = __shfl_sync(~0u, atomicAdd(a + 64 + t, 1) + t, t + 16); // @shuffle
  else atomicSub(a + t, __shfl_sync(~0u, -t, t - 16)); // @other-shuffle
}

__global__ void two_paths(int *a) {
  if (threadIdx.x < 16) a[threadIdx.x] = 1, __syncwarp(), a[32 + threadIdx.x] = 2;
  else atomicAdd(a + 100, 1), __syncwarp(), atomicAdd(a + 101, 1);
}

__global__ void lock(int *a) {
  while (atomicCAS(a + 64, 0, 1)) {} // @lock
  __threadfence(), ((volatile int *)a)[0] += 1, __threadfence();
  atomicExch(a + 64, 0);
}

__global__ void counted_lock(int *a) {
  int tries = 0;
  while (atomicCAS(a + 64, 0, 1)) tries++; // @counted
  __threadfence(), ((volatile int *)a)[0] += 1, __threadfence();
  atomicExch(a + 64, 0), a[96 + threadIdx.x] = tries;
}

// This is how a lock is written for threads in lockstep.
__global__ void polite_lock(int *a) {
  for (bool is_done = false; !is_done;)
    if (atomicCAS(a + 64, 0, 1) == 0) {
      __threadfence(), ((volatile int *)a)[0] += 1, __threadfence();
      atomicExch(a + 64, 0), is_done = true;
    }
}

// The masks name too many threads, but none needs one that is elsewhere.
__global__ void wide_masks(int *a) {
  const int t = threadIdx.x;
  int sum = t;
  for (int round = 0; round < 2; round++)
    if (t / 16 == round) sum += __shfl_xor_sync(~0u, sum, 1, 16);
  if (t < 20) a[t] = sum + __popc(__ballot_sync(~0u, 1));
}

// Only the thread that is read has a value.
__global__ void one_value(int *a) {
  int first;
  if (threadIdx.x == 0) first = atomicAdd(a + 64, 1);
  a[threadIdx.x] = __shfl_sync(~0u, first, 0) + 1, __syncwarp();
  a[threadIdx.x] += ((volatile int *)a)[64];
}

int main(int, char **argv) {
  int *a, sum = 0;
  cudaMallocManaged(&a, 512), memset(a, 0, 512);
#define CASE(kernel) if (!strcmp(argv[1], #kernel)) kernel<<<1, 32>>>(a);
  CASE(two_shuffles) CASE(two_paths) CASE(lock) CASE(counted_lock) CASE(polite_lock)
  CASE(wide_masks) CASE(one_value)
  if (cudaDeviceSynchronize()) return 1;
  for (int i = 0; i < 32; i++) sum += a[i];
  printf("%s %d\n", argv[1], sum);
}
