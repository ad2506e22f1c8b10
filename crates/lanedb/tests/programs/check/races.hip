// Races, and the ways of avoiding them.
#include "cases.h"

#include <unistd.h>

#include <hip/hip_cooperative_groups.h>

__global__ void read_too_soon(int *a, int *) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;                  // case read_too_soon: race
  a[global_id()] = tile[THREADS - 1 - threadIdx.x]; // case read_too_soon: race
}

__global__ void overwrite_too_soon(int *a, int *) {
  __shared__ int tile[THREADS];
  int sum = 0;
  for (int round = 0; round < 3; ++round) {
    tile[threadIdx.x] = threadIdx.x + round; // case overwrite_too_soon: race
    __syncthreads();
    sum += tile[THREADS - 1 - threadIdx.x]; // case overwrite_too_soon: race
  }
  a[global_id()] = sum;
}

__global__ void volatile_sum(int *a, int *) {
  volatile __shared__ int part[THREADS];
  part[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (unsigned step = THREADS / 2; step; step /= 2)
    if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step]; // case volatile_sum: race
  if (threadIdx.x == 0) a[blockIdx.x] = part[0];
}

__global__ void last_wave_in_lockstep(int *a, int *) { // case last_wave_in_lockstep: clean
  volatile __shared__ int part[THREADS];
  part[threadIdx.x] = threadIdx.x;
  for (unsigned step = THREADS / 2; step; step /= 2) {
    if (step >= 32) __syncthreads();
    if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
  }
  if (threadIdx.x == 0) a[blockIdx.x] = part[0];
}

__global__ void barrier_is_not_global(int *a, int *b) {
  a[global_id()] = global_id() + 1; // case barrier_is_not_global: race
  __syncthreads();
  b[global_id()] = a[(global_id() + THREADS) % COUNT]; // case barrier_is_not_global: race
}

__global__ void in_place_stencil(int *a, int *) {
  if (global_id() + 1 < COUNT) a[global_id()] = a[global_id() + 1]; // case in_place_stencil: race
}

__global__ void lanes_disagree(int *a) {
  a[threadIdx.x % 2] = threadIdx.x; // case lanes_disagree: race
}

__global__ void plain_histogram(int *a, int *) {
  a[global_id() % 7]++; // case plain_histogram: race
}

__device__ int counter;

__global__ void plain_counter(int *, int *) {
  counter++; // case plain_counter: race
}

__global__ void wave_counter(int *a) {
  ++*a; // case wave_counter: race
}

__global__ void wave_histogram(int *a) {
  __shared__ int bins[8];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  __syncthreads();
  bins[threadIdx.x % 8] = bins[threadIdx.x % 8] + 1; // case wave_histogram: race
  __syncthreads();
  a[threadIdx.x] = bins[threadIdx.x % 8];
}

__global__ void wave_sum(int *a) {
  int sum = a[0];
  sum += a[1] + 2;
  a[0] = sum; // case wave_sum: race
}

__global__ void wave_relay(int *a) { // case wave_relay: clean
  volatile int *cells = a;
  for (int step = 0; step < 6; ++step) cells[(step + 1) % 2] = cells[step % 2] + 1;
}

__global__ void branch_sides(int *a) {
  if (threadIdx.x < 32)
    a[threadIdx.x] = 1; // case branch_sides: race
  else
    atomicAdd(a + 64, a[threadIdx.x - 32]); // case branch_sides: race
}

__global__ void branch_sides_shared(int *a) {
  volatile __shared__ int cell;
  cell = 0;
  if (threadIdx.x == 0) {
    cell = 1; // case branch_sides_shared: race
  } else {
    for (int i = 0; i <= a[64]; ++i) a[threadIdx.x] += cell; // case branch_sides_shared: race
  }
}

// Each round's reader is on the other side from its writer, but the wave has come together in between.
__global__ void branches_in_turn(int *a) { // case branches_in_turn: clean
  volatile __shared__ int slots[2][32];
  if (threadIdx.x < 32) slots[1][threadIdx.x] = 0;
  __builtin_amdgcn_wave_barrier();
  for (int round = 0; round < 4 + a[64]; ++round) {
    if (threadIdx.x < 32)
      slots[round % 2][threadIdx.x] = round;
    else
      a[threadIdx.x] += slots[1 - round % 2][threadIdx.x - 32];
    __builtin_amdgcn_wave_barrier();
  }
  for (unsigned turn = 0; turn < 64; ++turn) {
    if (threadIdx.x == turn) slots[0][0] = slots[0][0] + 1;
    __builtin_amdgcn_wave_barrier();
  }
}

__global__ void wave_marks(int *a) { // case wave_marks: clean
  if (!a[threadIdx.x % 8]) a[threadIdx.x % 8] = 1;
}

__managed__ int managed = 1;

__global__ void managed_variable(int *a, int *) { // case managed_variable: clean
  a[global_id()] = managed;
}

__global__ void same_value(int *a, int *b) { // case same_value: clean
  __shared__ int limit;
  limit = a[1] + 5;
  b[global_id()] = *static_cast<volatile int *>(&limit);
  if (global_id() % 3) a[0] = 1;
}

__global__ void same_value_read_by_another(int *a, int *) {
  __shared__ int found;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  if (threadIdx.x < 128) found = 1;              // case same_value_read_by_another: race
  if (threadIdx.x == 200) a[blockIdx.x] = found; // case same_value_read_by_another: race
}

__global__ void same_value_then_another(int *a, int *) {
  if (threadIdx.x == 0) a[0] = 1; // case same_value_then_another: race
  __syncthreads();
  if (global_id() == COUNT - 1) a[0] = 2; // case same_value_then_another: race
}

__global__ void neighbouring_bytes(int *a, int *b) { // case neighbouring_bytes: clean
  __shared__ char tile[THREADS];
  int spread = threadIdx.x % 64 * 4 + threadIdx.x / 64;
  tile[spread] = threadIdx.x;
  reinterpret_cast<char *>(a)[threadIdx.x * BLOCKS + blockIdx.x] = blockIdx.x + 1;
  __syncthreads();
  reinterpret_cast<short *>(b)[threadIdx.x * BLOCKS + blockIdx.x] = tile[threadIdx.x];
}

__global__ void overlapping_widths(int *a, int *) {
  if (global_id() == 0) a[0] = 0x01010101;                         // case overlapping_widths: race
  if (global_id() == THREADS) reinterpret_cast<char *>(a)[2] = 7; // case overlapping_widths: race
}

__global__ void histogram(int *a, int *) { // case histogram: clean
  __shared__ int bins[16];
  if (threadIdx.x < 16) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x * 7 % 16], 1);
  __syncthreads();
  if (threadIdx.x < 16) atomicAdd(&a[threadIdx.x], bins[threadIdx.x]);
  atomicAdd(reinterpret_cast<float *>(a + 20), 1.0f);
  atomicMax(reinterpret_cast<double *>(a + 22), threadIdx.x);
}

__global__ void swap_loop(int *a, int *) { // case swap_loop: clean
  int seen = *a, guess;
  do {
    guess = seen;
    seen = atomicCAS(a, guess, guess + 2);
  } while (seen != guess);
}

__global__ void reset_during_atomics(int *a, int *) {
  if (global_id() == 0) a[0] = 5; // case reset_during_atomics: race
  atomicAdd(a, 1);                // case reset_during_atomics: race
}

__global__ void read_during_atomics(int *a, int *) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, 1);                        // case read_during_atomics: race
  if (threadIdx.x == 0) a[blockIdx.x] = total; // case read_during_atomics: race
}

// In each of these the last block sends a number to the first.
__device__ inline bool sends() { return global_id() == COUNT - 1; }
__device__ inline bool receives() { return global_id() == 0; }

__global__ void fence_and_flag(int *data, int *flag) { // case fence_and_flag: clean
  if (sends()) {
    data[0] = 42;
    __threadfence();
    atomicExch(flag, 1);
  } else if (receives()) {
    while (!atomicAdd(flag, 0)) {}
    __threadfence();
    data[1] = data[0];
    *flag = 0;
  }
}

__global__ void no_fence(int *data, int *flag) {
  if (sends()) {
    data[0] = 42; // case no_fence: race
    atomicExch(flag, 1);
  } else if (receives()) {
    while (!atomicAdd(flag, 0)) {}
    data[1] = data[0]; // case no_fence: race
  }
}

__global__ void fence_too_soon(int *data, int *flag) {
  if (sends()) {
    __threadfence();
    data[0] = 42; // case fence_too_soon: race
    atomicExch(flag, 1);
  } else if (receives()) {
    while (!atomicAdd(flag, 0)) {}
    __threadfence();
    data[1] = data[0]; // case fence_too_soon: race
  }
}

__global__ void fence_too_narrow(int *data, int *flag) {
  if (sends()) {
    data[0] = 42; // case fence_too_narrow: race
    __threadfence_block();
    atomicExch(flag, 1);
  } else if (receives()) {
    while (!atomicAdd(flag, 0)) {}
    __threadfence_block();
    data[1] = data[0]; // case fence_too_narrow: race
  }
}

__global__ void volatile_flag(int *data, int *flags) { // case volatile_flag: clean
  volatile int *flag = flags;
  if (sends()) {
    data[0] = 42;
    __threadfence();
    flag[0] = 1;
    while (!flag[1]) {}
    data[2] = static_cast<volatile int *>(data)[1];
  } else if (receives()) {
    while (!flag[0]) {}
    data[1] = static_cast<volatile int *>(data)[0];
    __threadfence();
    flag[1] = 1;
  }
}

__global__ void release_acquire(int *data, int *flag) { // case release_acquire: clean
  if (sends()) {
    data[0] = 42;
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  } else if (receives()) {
    while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}
    data[1] = data[0];
  }
}

__global__ void relaxed_flag(int *data, int *flag) {
  if (sends()) {
    data[0] = 42; // case relaxed_flag: race
    __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
  } else if (receives()) {
    while (!__atomic_load_n(flag, __ATOMIC_RELAXED)) {}
    data[1] = data[0]; // case relaxed_flag: race
  }
}

// Every block reads, and the last waits for all but one of them before it writes.
__global__ void one_reader_unawaited(int *data, int *count) {
  if (threadIdx.x) return;
  data[1 + blockIdx.x] = data[0]; // case one_reader_unawaited: race
  if (blockIdx.x == 2) return;
  __threadfence();
  if (atomicAdd(count, 1) == gridDim.x - 2) data[0] = 7; // case one_reader_unawaited: race
}

// Each store is waited for, and passes the caches, so only the reader needs a fence.
template <bool acquires> __device__ bool is_last_to_store(int *data, int *ticket) {
  __shared__ bool is_last;
  __hip_atomic_store(data + global_id(), 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); // case stale_cache: race
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(ticket, 1) == gridDim.x - 1;
  __syncthreads();
  if (is_last && acquires) __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
  return is_last;
}

__global__ void coherent_stores(int *data, int *ticket) { // case coherent_stores: clean
  if (!is_last_to_store<true>(data, ticket)) return;
  for (int i = threadIdx.x; i < COUNT; i += THREADS) ticket[1 + threadIdx.x] += data[i];
  if (threadIdx.x == 0) *ticket = 0;
}

__global__ void stale_cache(int *data, int *ticket) {
  if (is_last_to_store<false>(data, ticket)) ticket[1 + threadIdx.x] = data[threadIdx.x]; // case stale_cache: race
}

// The counter happens to order the two, but nothing waits on it.
__global__ void unrelated_atomic(int *data, int *count) {
  if (global_id() == 0) data[0] = 42; // case unrelated_atomic: race
  __threadfence();
  if (threadIdx.x == 0) atomicAdd(count, 1);
  __threadfence();
  if (global_id() == THREADS) data[1] = data[0]; // case unrelated_atomic: race
}

__global__ void unrelated_shared_atomic(int *a, int *) {
  __shared__ int data, count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (threadIdx.x == 0) data = a[global_id()]; // case unrelated_shared_atomic: race
  __threadfence_block();
  if (threadIdx.x % 64 == 0) atomicAdd(&count, 1);
  __threadfence_block();
  if (threadIdx.x == 64) a[global_id()] = data; // case unrelated_shared_atomic: race
  __syncthreads();
  a[global_id()] += count;
}

__global__ void within_block(int *a, int *) { // case within_block: clean
  __shared__ int data[2], flag[2];
  if (threadIdx.x == 0) flag[0] = flag[1] = 0;
  __syncthreads();
  if (threadIdx.x == 200) {
    data[0] = a[global_id()];
    __threadfence_block();
    atomicExch(flag, 1);
    data[1] = 2;
    __hip_atomic_store(flag + 1, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
  } else if (threadIdx.x == 0) {
    while (!atomicAdd(flag, 0)) {}
    __threadfence_block();
    a[global_id()] = data[0];
    while (!__hip_atomic_load(flag + 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {}
    a[global_id()] += data[1];
  }
}

__global__ void spin_lock(int *sum, int *lock) { // case spin_lock: clean
  if (threadIdx.x % 64) return;
  for (int round = 0; round < 3; ++round) {
    while (atomicCAS(lock, 0, 1)) {}
    __threadfence();
    *sum += 1;
    __threadfence();
    atomicExch(lock, 0);
  }
}

__global__ void two_locks(int *sum, int *locks) {
  if (threadIdx.x) return;
  while (atomicCAS(&locks[blockIdx.x % 2], 0, 1)) {}
  __threadfence();
  *sum += 1; // case two_locks: race
  __threadfence();
  atomicExch(&locks[blockIdx.x % 2], 0);
}

template <bool fence_first> __device__ void last_block_reads_all(int *data, int *ticket) {
  __shared__ bool is_last;
  data[global_id()] = global_id();
  if (fence_first) __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    if (!fence_first) __threadfence();
    is_last = atomicAdd(ticket, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  for (int i = threadIdx.x; i < COUNT; i += THREADS) ticket[1 + threadIdx.x] += data[COUNT - 1 - i];
  if (threadIdx.x == 0) *ticket = 0;
}

__global__ void all_fence(int *a, int *b) { last_block_reads_all<true>(a, b); }     // case all_fence: clean
__global__ void leader_fences(int *a, int *b) { last_block_reads_all<false>(a, b); } // case leader_fences: clean

__global__ void chain(int *sums, int *flags) { // case chain: clean
  if (threadIdx.x) return;
  while (blockIdx.x && !atomicOr(&flags[blockIdx.x - 1], 0)) {}
  __threadfence();
  sums[blockIdx.x] = blockIdx.x ? sums[0] + sums[blockIdx.x - 1] : 1;
  __threadfence();
  atomicOr(&flags[blockIdx.x], 1);
}

__global__ void grid_barrier(int *a, int *b) { // case grid_barrier: clean
  a[global_id()] = global_id() + 1;
  cooperative_groups::this_grid().sync();
  b[global_id()] = a[COUNT - 1 - global_id()];
}

__global__ void produce(int *a) {
  a[global_id()] = global_id() + 1; // case two_streams: race // case early_event: race // case copy_too_soon: race
}

__global__ void consume(const int *a, int *b) {
  b[global_id()] = a[global_id()]; // case two_streams: race // case early_event: race // case fill_unawaited: race
}

enum Link { NOTHING, EVENT, EARLY_EVENT, HOST_WAITS, NULL_STREAM };

void produce_and_consume(Link link) {
  int *a = zeros(), *b = zeros();
  hipStream_t first = new_stream(), second = new_stream();
  if (link == NULL_STREAM) first = nullptr, must(hipStreamCreate(&second));
  hipEvent_t event;
  must(hipEventCreate(&event));
  if (link == EARLY_EVENT) must(hipEventRecord(event, first));
  produce<<<BLOCKS, THREADS, 0, first>>>(a);
  if (link == EVENT) must(hipEventRecord(event, first));
  if (link == EVENT || link == EARLY_EVENT) must(hipStreamWaitEvent(second, event, 0));
  if (link == HOST_WAITS) must(hipStreamSynchronize(first));
  consume<<<BLOCKS, THREADS, 0, second>>>(a, b);
}

// Each of a block's waves reads a word, and all but the last say so before the first changes it.
__global__ void third_reader(int *a, int *b, int readers) { // case all_readers_signal: clean
  int wave = threadIdx.x / 64, *count = b + COUNT - 1;
  if (threadIdx.x % 64) return;
  if (wave < 3) {
    b[wave] = a[threadIdx.x % 64];
    while (atomicAdd(count - 1, 0) < wave) {}
    atomicAdd(count - 1, 1);
    while (atomicAdd(count - 1, 0) < 3) {}
    if (wave < readers) __threadfence(), atomicAdd(count, 1);
  } else {
    while (atomicAdd(count, 0) < readers) {}
    a[0] = 1; // case third_reader: race
  }
}

// The lanes have one address only in the last of many rounds.
__global__ void late_update(int *a, int *b) {
  for (int round = 0; round < b[0] + 100; ++round) a[round == 99 ? 0 : threadIdx.x] += 1; // case late_update: race
}

// The same, with a value that doesn't come from there.
__global__ void late_mark(int *a, int *b) { // case late_mark: clean
  for (int round = 0; round < b[0] + 100; ++round) {
    int *mark = a + (round == 99 ? 64 : threadIdx.x);
    if (!*mark) *mark = 1;
  }
}

__device__ void count_and_poll(int *counter, int round) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(counter, 1);
    while (atomicAdd(counter, 0) < round * BLOCKS) {}
    __threadfence();
  }
  __syncthreads();
}

// With one barrier a round, the next round's writes don't wait for this one's reads.
__global__ void in_rounds(int *cells, int *counter, int barriers) { // case own_barrier_twice: clean
  int met = 0, sum = 0;
  auto meet = [&] { counter ? count_and_poll(counter, ++met) : cooperative_groups::this_grid().sync(); };
  for (int round = 1; round <= 2; ++round) {
    cells[global_id()] = round; // case grid_barrier_once: race // case own_barrier_once: race
    meet();
    sum += cells[COUNT - 1 - global_id()]; // case grid_barrier_once: race // case own_barrier_once: race
    if (barriers == 2) meet();
  }
  cells[COUNT + global_id()] = sum;
}

void runs_rounds(int *counter, int barriers) { // case grid_barrier_twice: clean
  int *cells = zeros(2 * COUNT);
  void *arguments[] = {&cells, &counter, &barriers};
  must(hipLaunchCooperativeKernel(reinterpret_cast<void *>(in_rounds), BLOCKS, THREADS, arguments, 0, nullptr));
}

__device__ void add_in_block(int *to) {
  // clang-format off
  __hip_atomic_fetch_add(to, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP); // case narrow_scope: race // case narrow_after_wide: race
  // clang-format on
}

__global__ void narrow_scope(int *a, int *) { add_in_block(a); }

__global__ void narrow_after_wide(int *a, int *) {
  if (blockIdx.x == BLOCKS - 1) add_in_block(a);
  else atomicAdd(a, 1); // case narrow_after_wide: race
}

__global__ void own_bins(int *a, int *b) { // case own_bins: clean
  add_in_block(a + 8 * blockIdx.x + threadIdx.x % 8);
  atomicAdd(a + 8 * blockIdx.x, 1), atomicAdd(b, 1);
}

template <int scope> __global__ void hands_on(int *data, int *flag) {
  if (threadIdx.x) return;
  if (!blockIdx.x) *data = 1; // case flag_for_block: race
  if (!blockIdx.x && scope) __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
  if (!blockIdx.x && !scope) __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
  if (blockIdx.x) while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}
  if (blockIdx.x) data[blockIdx.x] = *data; // case flag_for_block: race
}

__global__ void polls_in_block(int *flag, int *) {
  if (!global_id()) __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
  if (global_id() == THREADS) while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {} // case polls_in_block: race
}

__constant__ int slots[2][THREADS];
// clang-format off
__global__ void reads_slot(int *to, int slot) { to[global_id()] = slots[slot][blockIdx.x % THREADS]; } // case constant_is_late: race // case constant_is_early: race // case last_constant_is_early: race
// clang-format on

// An optimizer loads both before it chooses.
__constant__ int left, right;
__global__ void chooses(int *to, bool is_left) { to[global_id()] = is_left ? left : right; }

void beside_other_constant() { // case beside_other_constant: clean
  int *to = zeros(), *from = zeros();
  chooses<<<BLOCKS, THREADS>>>(to, true);
  must(hipMemcpyToSymbolAsync(right, from, 4, 0, hipMemcpyDeviceToDevice, new_stream()));
}

// Its lanes scatter over a table, and only its last block reaches the last entry.
__global__ void looks_up(int *to) {
  const bool is_last = blockIdx.x == gridDim.x - 1 && threadIdx.x == 9;
  to[global_id()] = slots[1][is_last ? THREADS - 1 : global_id() * 37 % (THREADS - 1)]; // case last_entry_is_early: race
}

void beside_table() {
  int *to = zeros(THREADS * THREADS), *from = zeros();
  hipStream_t copies = new_stream();
  looks_up<<<THREADS, THREADS>>>(to), usleep(200000);
  must(hipMemcpyToSymbolAsync(slots, from, 4, sizeof slots - 4, hipMemcpyDeviceToDevice, copies)); // case last_entry_is_early: race
}

// The copy is in a stream of its own, and nothing waits before it.
template <bool is_copy_first> void beside_constants(int first, int count) {
  int *to = zeros(THREADS * THREADS), *from = zeros();
  hipStream_t copies = new_stream();
  if (!is_copy_first) reads_slot<<<THREADS, THREADS>>>(to, 0), usleep(200000);
  // clang-format off
  must(hipMemcpyToSymbolAsync(slots, from, 4 * count, 4 * first, hipMemcpyDeviceToDevice, copies)); // case constant_is_early: race // case last_constant_is_early: race // case constant_is_late: race
  // clang-format on
  if (is_copy_first) reads_slot<<<THREADS, THREADS>>>(to, 0);
}

void list_cases() {
  KERNEL(polls_in_block);
  CASE(beside_other_constant, beside_other_constant());
  CASE(flag_for_block, hands_on<0><<<2, 64>>>(zeros(), zeros()));
  CASE(flag_for_device, hands_on<1><<<2, 64>>>(zeros(), zeros())); // case flag_for_device: clean
  CASE(last_entry_is_early, beside_table());
  CASE(constant_is_late, beside_constants<true>(0, THREADS));
  CASE(constant_is_early, beside_constants<false>(0, THREADS));
  CASE(last_constant_is_early, beside_constants<false>(THREADS - 1, 1));
  CASE(other_constants, beside_constants<false>(THREADS, THREADS); beside_constants<true>(THREADS, 9)); // case other_constants: clean
  KERNEL(narrow_scope);
  KERNEL(narrow_after_wide);
  KERNEL(own_bins);
  CASE(third_reader, third_reader<<<1, 256>>>(zeros(), zeros(), 2));
  CASE(all_readers_signal, third_reader<<<1, 256>>>(zeros(), zeros(), 3));
  CASE(late_update, late_update<<<1, 64>>>(zeros(), zeros()));
  CASE(late_mark, late_mark<<<1, 64>>>(zeros(), zeros()));
  KERNEL(read_too_soon);
  KERNEL(overwrite_too_soon);
  KERNEL(volatile_sum);
  KERNEL(last_wave_in_lockstep);
  KERNEL(barrier_is_not_global);
  KERNEL(in_place_stencil);
  CASE(lanes_disagree, lanes_disagree<<<1, 64>>>(zeros()));
  KERNEL(plain_histogram);
  KERNEL(plain_counter);
  CASE(wave_counter, wave_counter<<<1, 64>>>(zeros()));
  CASE(wave_histogram, wave_histogram<<<1, 64>>>(zeros()));
  CASE(wave_sum, wave_sum<<<1, 64>>>(zeros()));
  CASE(wave_relay, wave_relay<<<1, 64>>>(zeros()));
  CASE(branch_sides, branch_sides<<<1, 64>>>(zeros()));
  CASE(branch_sides_shared, branch_sides_shared<<<1, 64>>>(zeros()));
  CASE(branches_in_turn, branches_in_turn<<<1, 64>>>(zeros()));
  CASE(wave_marks, wave_marks<<<1, 64>>>(zeros()));
  KERNEL(managed_variable);
  KERNEL(same_value);
  KERNEL(same_value_read_by_another);
  KERNEL(same_value_then_another);
  KERNEL(neighbouring_bytes);
  KERNEL(overlapping_widths);
  KERNEL(histogram);
  KERNEL(swap_loop);
  KERNEL(reset_during_atomics);
  KERNEL(read_during_atomics);
  KERNEL(fence_and_flag);
  KERNEL(no_fence);
  KERNEL(fence_too_soon);
  KERNEL(fence_too_narrow);
  KERNEL(volatile_flag);
  KERNEL(release_acquire);
  KERNEL(relaxed_flag);
  CASE(one_reader_unawaited, one_reader_unawaited<<<6, 64>>>(zeros(), zeros()));
  KERNEL(coherent_stores);
  KERNEL(stale_cache);
  KERNEL(unrelated_atomic);
  KERNEL(unrelated_shared_atomic);
  KERNEL(within_block);
  KERNEL(spin_lock);
  KERNEL(two_locks);
  KERNEL(all_fence);
  KERNEL(leader_fences);
  KERNEL(chain);
  CASE(grid_barrier, int *a = zeros(); int *b = zeros(); void *arguments[2] = {&a, &b};
       must(hipLaunchCooperativeKernel(reinterpret_cast<void *>(grid_barrier), BLOCKS, THREADS, arguments, 0, nullptr)));
  CASE(two_streams, produce_and_consume(NOTHING));
  CASE(early_event, produce_and_consume(EARLY_EVENT));
  CASE(event, produce_and_consume(EVENT));             // case event: clean
  CASE(host_waits, produce_and_consume(HOST_WAITS));   // case host_waits: clean
  CASE(null_stream, produce_and_consume(NULL_STREAM)); // case null_stream: clean
  CASE(copy_too_soon, int *a = zeros(); int *b = zeros(); produce<<<BLOCKS, THREADS, 0, new_stream()>>>(a);
       must(hipMemcpyAsync(b, a, COUNT * 4, hipMemcpyDeviceToDevice, new_stream())));
  CASE(fill_unawaited, int *a = unwritten(); int *b = zeros(); must(hipMemsetAsync(a, 1, COUNT * 4, new_stream()));
       consume<<<BLOCKS, THREADS, 0, new_stream()>>>(a, b));
  CASE(grid_barrier_once, runs_rounds(nullptr, 1));
  CASE(grid_barrier_twice, runs_rounds(nullptr, 2));
  CASE(own_barrier_once, runs_rounds(zeros(), 1));
  CASE(own_barrier_twice, runs_rounds(zeros(), 2));
}
