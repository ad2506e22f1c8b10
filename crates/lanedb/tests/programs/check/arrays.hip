// Indices that leave one variable and land in its neighbour, and correct code that looks like it.
#include "cases.h"

#define TWO_SHARED                                     \
  __shared__ int first[THREADS], second[THREADS];      \
  const int t = threadIdx.x;                           \
  first[t] = a[t], second[t] = a[THREADS - 1 - t] + 1; \
  __syncthreads()

__global__ void shared_after(int *a, int *b) {
  TWO_SHARED;
  b[global_id()] = first[t + 1] + second[t]; // case shared_after: out-of-bounds
}

// An index that all lanes load from one place has a mark of its own.
__global__ void common_index(int *a, int *b) {
  TWO_SHARED;
  if (global_id() < 2) b[t] = first[THREADS - 1 + t + a[0]] + second[t]; // case common_index: out-of-bounds
}

__global__ void unsigned_index(int *a, int *b) {
  TWO_SHARED;
  b[global_id()] = first[threadIdx.x + 1] + second[t]; // case unsigned_index: out-of-bounds
}

__global__ void before_dynamic(int *a, int *b) {
  extern __shared__ int dynamic[];
  TWO_SHARED;
  dynamic[t] = first[t ^ 1] + second[t ^ 1];
  __syncthreads();
  b[global_id()] = dynamic[t - 1]; // case before_dynamic: out-of-bounds
}

__global__ void shared_before(int *a, int *b) {
  TWO_SHARED;
  b[global_id()] = first[t] + second[t - 1]; // case shared_before: out-of-bounds
}

__global__ void shared_loop(int *a, int *b) {
  TWO_SHARED;
  for (int i = t; i <= THREADS + a[0]; i += THREADS) first[i] = i; // case shared_loop: out-of-bounds
  __syncthreads();
  b[global_id()] = first[t ^ 1] + second[t ^ 1];
}

__global__ void shared_rows(int *a, int *b) {
  __shared__ int tile[15][16], other[16][16];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  other[y][x] = a[threadIdx.x];
  __syncthreads();
  tile[y][x] = x; // case shared_rows: out-of-bounds
  __syncthreads();
  b[global_id()] = tile[x % 15][y] + other[x][y];
}

__device__ __noinline__ int item(const int *items, int index) {
  return items[index]; // case through_pointer: out-of-bounds
}

#ifndef __OPTIMIZE__
// Only unoptimized code shows which array a single access is meant for.
__global__ void through_pointer(int *a, int *b) {
  TWO_SHARED;
  b[global_id()] = item(first, THREADS + a[0]) + item(second, a[0] - 1);
}
#else
__global__ void through_pointer(int *a, int *b) { b[global_id()] = item(a, COUNT); }
#endif

__device__ int table[64], next_table[64], last_table[64];

__global__ void device_after(int *a, int *b) {
  b[global_id()] = table[a[0]] + last_table[a[1]];
  b[global_id()] += next_table[threadIdx.x % 64 + 1]; // case device_after: out-of-bounds
}

__global__ void private_after(int *a, int *b) {
  int before[40], row[40], after[40];
  for (int i = 0; i < 40 + a[0]; ++i) before[i] = row[i] = after[i] = i;
#pragma nounroll
  for (int i = 0; i <= 40 + a[1]; ++i) row[i] += 1; // case private_after: out-of-bounds
  b[global_id()] = before[a[2]] + row[a[3]] + after[a[4]];
}

__global__ void swapped(int *a, int *b) { // case swapped: clean
  TWO_SHARED;
  int *from = first, *to = second;
  for (int round = 0; round < 5 + a[0]; ++round) {
    to[t] = from[t] + (t ? from[t - 1] : 0);
    __syncthreads();
    int *const was = from;
    from = to, to = was;
  }
  b[global_id()] = from[t];
}

__global__ void by_parity(int *a, int *b) { // case by_parity: clean
  TWO_SHARED;
  for (int round = 0; round < 5 + a[0]; ++round) {
    (round & 1 ? first : second)[t] = (round % 2 ? second : first)[t ^ 1];
    __syncthreads();
  }
  b[global_id()] = first[t];
}

__global__ void by_lane(int *a, int *b) { // case by_lane: clean
  TWO_SHARED;
  b[global_id()] = (t < 100 ? first : second)[t] + (t & 1 ? first[t / 2] : second[t / 3]);
  b[global_id()] += (t < 128 ? first : second)[t % 128] + (a[t] + t % 3 ? table : next_table)[t % 64];
}

__global__ void by_branch(int *a, int *b) { // case by_branch: clean
  TWO_SHARED;
  int *chosen = first;
  if (t % 5 == a[0]) chosen = second, b[global_id()] = 1;
  b[global_id()] += chosen[t ^ 1] + item(first, t) + item(second, t);
}

// Pointers may rest at the end of an array, and be compared and subtracted there.
__global__ void end_pointers(int *a, int *b) { // case end_pointers: clean
  TWO_SHARED;
  int row[4] = {1, 2, 3, 4}, other[4] = {5, 6, 7, 8}, sum = 0;
  for (const int each : row) sum += each;
  for (const int *end : {row + 4, other + 4, first + THREADS, second + THREADS, table + 64, next_table + 64}) {
    for (const int *at = end; at != end - 4 + a[0];) sum += *--at;
    sum += end[a[1] - 1];
  }
  const int *const end = row + 4 + a[0];
  b[global_id()] = sum + other[end - row - 1];
}

__global__ void after_static(int *a, int *b) { // case after_static: clean
  extern __shared__ int dynamic[];
  TWO_SHARED;
  dynamic[t] = first[t], dynamic[THREADS + t] = second[t];
  __syncthreads();
  b[global_id()] = dynamic[2 * t] + (t % 3 ? dynamic : first)[t];
}

// Each kernel has these at other places, as it uses other ones with them.
__shared__ int common[64], next_common[64];

template <int N> __device__ int from_function(int stray) {
  __shared__ int first[64], second[64];
  first[threadIdx.x] = second[threadIdx.x] = N;
  __syncthreads();
  return first[threadIdx.x + stray] + second[63 - threadIdx.x]; // case shared_in_function: out-of-bounds
}

__global__ void outside_kernel(int *out, int in_file, int in_function) {
  common[threadIdx.x] = next_common[threadIdx.x] = 1;
  const int sum = from_function<1>(in_function) + from_function<2>(0);
  out[threadIdx.x] = sum + common[threadIdx.x + in_file] + next_common[63 - threadIdx.x]; // case shared_in_file: out-of-bounds
}

__global__ void other_layout(int *out) {
  __shared__ int own[100];
  own[threadIdx.x] = next_common[threadIdx.x] = 2;
  const int sum = from_function<2>(0) + __syncthreads_or(threadIdx.x == 5);
  out[threadIdx.x] = sum + own[63 - threadIdx.x] + next_common[63 - threadIdx.x];
  assert(out[threadIdx.x] == 9);
}

// An optimizer makes one load of the two, as the arrays adjoin.
__global__ void either_array(int *out, int *) { // case either_array: clean
  __shared__ int low[THREADS / 2], high[THREADS / 2];
  const int t = threadIdx.x;
  if (t < THREADS / 2) low[t] = 1, high[t] = 2;
  __syncthreads();
  out[global_id()] = t < THREADS / 2 ? low[t] : high[t - THREADS / 2];
}

// The device library has shared memory of its own for these, which may come before a kernel's.
__global__ void after_librarys(int *out) {
  __shared__ int own[256];
  own[threadIdx.x] = threadIdx.x;
  const int count = __syncthreads_count(threadIdx.x < 5);
  assert(own[255 - threadIdx.x] + count == 260 - threadIdx.x);
}

void list_cases() {
  KERNEL(either_array);
  CASE(shared_in_file, outside_kernel<<<1, 64>>>(zeros(), 1, 0));
  CASE(shared_in_function, outside_kernel<<<1, 64>>>(zeros(), 0, 1));
  CASE(several_layouts, outside_kernel<<<1, 64>>>(zeros(), 0, 0); other_layout<<<1, 64>>>(zeros()); // case several_layouts: clean
       after_librarys<<<1, 256>>>(zeros()));
  KERNEL(shared_after);
  KERNEL(common_index);
  KERNEL(unsigned_index);
  CASE(before_dynamic, before_dynamic<<<BLOCKS, THREADS, THREADS * sizeof(int)>>>(zeros(), zeros()));
  KERNEL(shared_before);
  KERNEL(shared_loop);
  KERNEL(shared_rows);
  KERNEL(through_pointer);
  KERNEL(device_after);
  KERNEL(private_after);
  KERNEL(swapped);
  KERNEL(by_parity);
  KERNEL(by_lane);
  KERNEL(by_branch);
  KERNEL(end_pointers);
  CASE(after_static, after_static<<<BLOCKS, THREADS, 2 * THREADS * sizeof(int)>>>(zeros(), zeros()));
}
