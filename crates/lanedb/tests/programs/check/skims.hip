// Launches whose blocks are all alike, and so are skimmed, but for one late block. See cases.h.
#include "cases.h"

#include <vector>

constexpr int MANY = 1500, SIZE = 128, ALL = MANY * SIZE, LATE = 1400;

// `odd` is 1 in the late block. It comes from memory, so that all blocks run the same instructions.
#define SKIMMED(name) __global__ void name(int *a, const int *odds)
#define ODD int t = threadIdx.x, i = global_id(), odd = odds[blockIdx.x]

__device__ int first[SIZE], second[SIZE];
__constant__ int constants[SIZE], more_constants[SIZE];

SKIMMED(alike) { // case alike: clean
  __shared__ int tile[SIZE], table[SIZE], bins[8];
  ODD;
  tile[t] = i, table[t] = t * t;
  if (t < 8) bins[t] = 0;
  for (int step = SIZE / 2; step; step /= 2) {
    __syncthreads();
    if (t < step) tile[t] += tile[t + step];
  }
  __syncthreads();
  if ((i * 7 + blockIdx.x) % 3) atomicAdd(&bins[table[i * i % 61 & 127] & 7], 1);
  __syncthreads();
  a[i] += tile[0] + bins[t & 7] + odd;
}

SKIMMED(shared_index) {
  __shared__ int ours[SIZE], theirs[SIZE];
  ODD;
  ours[t] = theirs[t] = i;
  __syncthreads();
  a[i] = ours[t + odd] + theirs[t + odd]; // case shared_index: out-of-bounds
}

SKIMMED(shared_race) {
  __shared__ int tile[SIZE];
  ODD;
  tile[t] = i; // case shared_race: race
  a[i] = tile[t ^ odd * 64]; // case shared_race: race
}

SKIMMED(shared_unwritten) {
  __shared__ int tile[SIZE];
  ODD;
  if (t >= odd) tile[t] = i;
  __syncthreads();
  a[i] = tile[SIZE - 1 - t]; // case shared_unwritten: uninitialized
}

SKIMMED(table_with_a_hole) {
  __shared__ int table[SIZE + 1];
  ODD;
  table[t] = i;
  __syncthreads();
  a[i] = table[SIZE - 1 - t + odd]; // case table_with_a_hole: uninitialized
}

SKIMMED(read_among_updates) {
  __shared__ int bins[SIZE], table[SIZE];
  ODD;
  bins[t] = table[t] = 0;
  __syncthreads();
  atomicAdd(&bins[i * 5 % 61], 1); // case read_among_updates: race
  a[i] = (odd ? bins : table)[t]; // case read_among_updates: race
}

SKIMMED(one_value_until_late) {
  __shared__ int flag;
  ODD;
  flag = 1 + odd * t; // case one_value_until_late: race
  __syncthreads();
  a[i] = flag;
}

SKIMMED(skipped_barrier) {
  ODD;
  if (t >= odd * 7) __syncthreads(); // case skipped_barrier: barrier-divergence
  a[i] = t; // case skipped_barrier: barrier-divergence
}

__device__ __attribute__((noinline)) int set_unless(int skips) {
  volatile int value;
  if (!skips) value = 1;
  return value; // case unset_local: uninitialized
}

// The first call leaves the same place in the stack written.
SKIMMED(unset_local) {
  ODD;
  int before = set_unless(a[i]);
  a[i] = before + set_unless(odd && t == 70);
}

SKIMMED(local_index) {
  ODD;
  volatile int ours[4] = {i, 1, 2, 3}, theirs[4] = {4, 5, 6, t};
  int index = (t + a[i]) % 4 + odd;
  a[i] = ours[index] + theirs[index % 4]; // case local_index: out-of-bounds
}

// The late block reaches the same bytes as the others, from another array. Optimized code doesn't show that.
SKIMMED(other_array) {
  ODD;
#ifdef __OPTIMIZE__
  a[i] = first[t + odd]; // case other_array: out-of-bounds
#else
  a[i] = (odd ? first : second)[t + odd * (second - first)]; // case other_array: out-of-bounds
#endif
}

SKIMMED(constant_index) {
  ODD;
  a[i] = constants[t + odd] + more_constants[t + odd]; // case constant_index: out-of-bounds
}

SKIMMED(one_address) {
  ODD;
  a[i - odd * (t & 1)] = t; // case one_address: race
}

__device__ __attribute__((noinline)) void put(int *to) { *to = 1; } // case two_sides: race // case stores_twice: race
__device__ __attribute__((noinline)) int get(const int *from) { return *from; } // case two_sides: race // case stores_twice: race

SKIMMED(two_sides) {
  ODD;
  if (t & 1) a[ALL + i] = get(&a[i ^ odd]);
  else put(&a[i]);
}

SKIMMED(absent_lane) {
  ODD;
  if (t % 32 >= odd) a[i] = __shfl(i, 0); // case absent_lane: uninitialized
}

SKIMMED(quotient) {
  ODD;
  a[i] = __float_as_int(i / (1.0f - odd)); // case quotient: nan
}

SKIMMED(power) {
  ODD;
  a[i] = __float_as_int(expf(t % 3 + 200.0f * odd)); // case power: nan
}

// No operand is infinite, but their sum is.
SKIMMED(atomic_sum) {
  ODD;
  unsafeAtomicAdd(reinterpret_cast<float *>(a), odd ? 1e37f : 1); // case atomic_sum: nan
}

SKIMMED(shared_sum) {
  __shared__ float sum;
  ODD;
  if (t == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, odd ? 1e37f : 1); // case shared_sum: nan
}

// Only the late block's own updates are safe with so narrow a scope.
SKIMMED(narrow_update) {
  ODD;
  if (odd) __hip_atomic_fetch_add(a, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP); // case narrow_update: race
  if (blockIdx.x > LATE) atomicAdd(a, 1); // case narrow_update: race
}

// A value that is not finite from the start is no birth.
SKIMMED(greatest) { // case greatest: clean
  ODD;
  float best = -INFINITY;
  for (int round = 0; round < t % 3 + odd; ++round) best = fmaxf(best, expf(-round));
  a[i] = __float_as_int(best * 2);
}

// These use what they have changed in global memory, and so are written through.
SKIMMED(accumulates) { // case accumulates: clean
  ODD;
  for (int round = 0; round < 3; ++round) {
    a[i] += a[i ^ 1] + odds[round] + t + odd;
    __syncthreads();
  }
}

SKIMMED(tickets) { // case tickets: clean
  ODD;
  a[atomicAdd(&a[ALL + blockIdx.x % 3], 3) + blockIdx.x % 3] = i + odd;
}

// What the late block and those after it have added must be taken back before they run again.
SKIMMED(accumulates_a_neighbour) {
  ODD;
  for (int round = 0; round < 3; ++round) {
    a[i] += t + 1; // case accumulates_a_neighbour: race
    __syncthreads();
    a[ALL + i] += a[i - odd * (round == 1) * SIZE]; // case accumulates_a_neighbour: race
    __syncthreads();
  }
}

SKIMMED(stores_twice) {
  ODD;
  a[i] = t;
  if (t & 1) put(&a[i ^ odd]);
  else a[ALL + i] = get(&a[i]);
}

// The lanes of these are in no row, so their accesses wait in a log.
__device__ int scattered(int i) { return i * 7919u % ALL; }

SKIMMED(scatters) { // case scatters: clean
  ODD;
  a[scattered(i)] = odds[i * 31u % MANY] + odd;
}

SKIMMED(scatters_bytes) { // case scatters_bytes: clean
  ODD;
  for (int byte = 0; byte < 3; ++byte) reinterpret_cast<char *>(a)[3 * i + byte] = t + odd;
}

SKIMMED(scatters_twice) {
  ODD;
  a[scattered(odd ? 700 * SIZE + t : i)] = i; // case scatters_twice: race
}

SKIMMED(scatters_on_first_block) {
  ODD;
  a[scattered(odd ? t : i)] = i; // case scatters_on_first_block: race
}

SKIMMED(gathers_then_stores) {
  ODD;
  int value = a[scattered(i)];                 // case gathers_then_stores: race
  if (odd || value) a[scattered(9000)] = 1000; // case gathers_then_stores: race
}

SKIMMED(gathers_too_far) {
  ODD;
  if (a[2 * i + odd * (t == 77) * ALL]) a[0] = 1; // case gathers_too_far: out-of-bounds
}

SKIMMED(reads_a_bin) {
  ODD;
  atomicAdd(&a[scattered(i) % 999], 1); // case reads_a_bin: race
  if (odd) a[ALL + t] = a[500];         // case reads_a_bin: race
}

__global__ void gather(int *to, const int *from) { to[global_id()] = from[2 * global_id()]; } // case gather_is_unwaited: race
__global__ void overwrite(int *cell) { *cell = 1; }                                           // case gather_is_unwaited: race

// Only the first of many launches reads the word that another stream then writes.
void gathers_and_overwrites(bool waits) {
  int *to = zeros(ALL), *from = zeros(2 * ALL);
  hipStream_t reader = new_stream();
  for (int blocks : {MANY, 900, 900, 800, 700, 600, 500}) gather<<<blocks, SIZE, 0, reader>>>(to, from);
  if (waits) must(hipStreamSynchronize(reader));
  overwrite<<<1, 1, 0, new_stream()>>>(from + 2 * LATE * SIZE);
}

void launch(void (*kernel)(int *, const int *)) {
  int *a = zeros(2 * ALL), *odds = zeros(MANY), one = 1;
  must(hipMemcpy(odds + LATE, &one, sizeof one, hipMemcpyHostToDevice));
  kernel<<<MANY, SIZE>>>(a, odds);
  std::vector<int> results(2 * ALL);
  must(hipMemcpy(results.data(), a, 2 * ALL * sizeof(int), hipMemcpyDeviceToHost));
  unsigned digest = 0;
  for (int result : results) digest = digest * 31 + result;
  std::printf("%x\n", digest);
}

void list_cases() {
#define LAUNCH(name) CASE(name, launch(name))
  LAUNCH(alike);
  LAUNCH(shared_index);
  LAUNCH(shared_race);
  LAUNCH(shared_unwritten);
  LAUNCH(table_with_a_hole);
  LAUNCH(read_among_updates);
  LAUNCH(one_value_until_late);
  LAUNCH(skipped_barrier);
  LAUNCH(unset_local);
  LAUNCH(local_index);
  LAUNCH(other_array);
  LAUNCH(constant_index);
  LAUNCH(one_address);
  LAUNCH(two_sides);
  LAUNCH(absent_lane);
  LAUNCH(quotient);
  LAUNCH(power);
  LAUNCH(atomic_sum);
  LAUNCH(shared_sum);
  LAUNCH(narrow_update);
  LAUNCH(greatest);
  LAUNCH(accumulates);
  LAUNCH(tickets);
  LAUNCH(accumulates_a_neighbour);
  LAUNCH(stores_twice);
  LAUNCH(scatters);
  LAUNCH(scatters_bytes);
  LAUNCH(scatters_twice);
  LAUNCH(scatters_on_first_block);
  LAUNCH(gathers_then_stores);
  LAUNCH(gathers_too_far);
  LAUNCH(reads_a_bin);
  CASE(gather_is_unwaited, gathers_and_overwrites(false));
  CASE(gather_is_waited_for, gathers_and_overwrites(true)); // case gather_is_waited_for: clean
}
