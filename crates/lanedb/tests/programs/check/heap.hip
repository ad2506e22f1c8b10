// The blocks of device `malloc` and `new`. Indices come from `a`, which is all zeros, so that no access is optimized out.
#include "cases.h"

__device__ inline int *block_of(int count) { return static_cast<int *>(malloc(count * sizeof(int))); }

__global__ void past_block(int *a, int *b) {
  int *block = block_of(4), *next = block_of(4);
  block[a[0] + 4] = 1; // case past_block: out-of-bounds
  next[a[0]] = 2;
  b[global_id()] = next[a[1]] + (block == reinterpret_cast<int *>(b));
}

__global__ void before_array(int *a, int *b) {
  int *array = new int[3 + a[0]]();
  b[global_id()] = array[a[0] - 1]; // case before_array: out-of-bounds
  delete[] array;
}

__global__ void used_after_free(int *a, int *b) {
  int *volatile block = block_of(4);
  block[a[0]] = 1;
  free(block);
  int *reused = block_of(4);
  reused[a[0]] = 2;
  b[global_id()] = block[a[1]] + reused[a[1]]; // case used_after_free: use-after-free
}

__global__ void freed_twice(int *, int *) {
  int *volatile block = block_of(4);
  free(block);
  free(block); // case freed_twice: api-error
}

__global__ void unwritten_block(int *a, int *b) {
  int *block = block_of(4);
  block[a[0]] = 1;
  b[global_id()] = block[a[1] + 1]; // case unwritten_block: uninitialized
  free(block);
}

// The first thread of each group gets a block for them all.
__device__ int *common_block() {
  __shared__ int *block;
  if (threadIdx.x == 0) block = block_of(THREADS);
  __syncthreads();
  return block;
}

__global__ void race_in_block(int *a, int *) {
  int *block = common_block();
  block[threadIdx.x] = threadIdx.x;                  // case race_in_block: race
  a[global_id()] = block[THREADS - 1 - threadIdx.x]; // case race_in_block: race
}

__global__ void freed_too_soon(int *, int *) {
  int *block = common_block();
  if (threadIdx.x < 64) block[threadIdx.x] = 1; // case freed_too_soon: race // case freed_too_soon: use-after-free
  if (threadIdx.x == 64) free(block);           // case freed_too_soon: race
}

__global__ void shared_block(int *a, int *) { // case shared_block: clean
  int *block = common_block();
  block[threadIdx.x] = threadIdx.x;
  __syncthreads();
  a[global_id()] = block[THREADS - 1 - threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 70) free(block);
}

struct Link {
  int value;
  Link *next;
};

__global__ void build_lists(Link **lists) { // case lists: clean
  for (int i = 0; i < 3; ++i) lists[global_id()] = new Link{i, lists[global_id()]};
  void *volatile nothing = malloc(0);
  free(nothing);
}

__global__ void drop_lists(Link **lists) {
  int sum = 0;
  for (Link *link = lists[COUNT - 1 - global_id()], *next; link; link = next) {
    sum += link->value;
    next = link->next;
    delete link;
  }
  assert(sum == 3);
}

__global__ void keep(int **kept) { *kept = new int(1); } // case leaks_block: leak

void keeps_block(bool resets) { // case leak_goes_with_reset: clean
  int **kept = zeros<int *>();
  keep<<<1, 1>>>(kept);
  must(resets ? hipDeviceReset() : hipFree(kept));
}

void list_cases() {
  KERNEL(past_block);
  KERNEL(before_array);
  KERNEL(used_after_free);
  KERNEL(freed_twice);
  KERNEL(unwritten_block);
  KERNEL(race_in_block);
  KERNEL(freed_too_soon);
  KERNEL(shared_block);
  CASE(lists, Link **lists = zeros<Link *>(); build_lists<<<BLOCKS, THREADS>>>(lists); drop_lists<<<BLOCKS, THREADS>>>(lists));
  CASE(leaks_block, keeps_block(false));
  CASE(leak_goes_with_reset, keeps_block(true));
}
