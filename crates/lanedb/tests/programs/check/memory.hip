// Addresses, and memory that was never written.
#include "cases.h"

__global__ void before_start(int *a, int *b) {
  b[global_id()] = a[global_id() - 1]; // case before_start: out-of-bounds
}

__global__ void one_byte_over(char *text) {
  if (global_id() <= 1001) text[global_id()] = 'x'; // case one_byte_over: out-of-bounds
}

__global__ void vector_tail(const float4 *in, float *out) {
  if (global_id() >= 251) return;
  float4 four = in[global_id()]; // case vector_tail: out-of-bounds
  out[global_id()] = four.x + four.y + four.z + four.w;
}

__global__ void uniform_over(const int *__restrict__ a, int *__restrict__ b, int index) {
  b[global_id()] = a[index]; // case uniform_over: out-of-bounds
}

__global__ void three_uniform(const float3 *__restrict__ in, float *__restrict__ out) { // case three_uniform: clean
  float3 point = *static_cast<const float3 *>(__builtin_assume_aligned(in, 16));
  out[global_id()] = point.x + point.y + point.z;
}

__global__ void uniform_byte(const char *__restrict__ in, int *__restrict__ out) { // case uniform_byte: clean
  out[global_id()] = static_cast<const char *>(__builtin_assume_aligned(in, 4))[2];
}

__global__ void atomic_over(int *a, int *) {
  atomicAdd(&a[global_id() + 1], 1); // case atomic_over: out-of-bounds
}

__device__ __noinline__ void put(int *to, int index) {
  to[index] = index; // case in_callee: out-of-bounds
}

__global__ void in_callee(int *a, int *) { put(a, 2 * global_id()); }

__global__ void shared_before(int *a, int *) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  a[global_id()] = tile[int(threadIdx.x) - 1]; // case shared_before: out-of-bounds
}

__global__ void dynamic_shared(int *a) { // case dynamic_fits: clean
  extern __shared__ int tile[];
  tile[threadIdx.x] = threadIdx.x; // case dynamic_short: out-of-bounds
  __syncthreads();
  a[global_id()] = tile[0];
}

__device__ int table[100];

__global__ void variable_over(int *, int *) {
  if (global_id() <= 100) table[global_id()] = 1; // case variable_over: out-of-bounds
}

__global__ void variable_fits(int *a, int *) { // case variable_fits: clean
  a[global_id()] = table[global_id() % 100];
}

__global__ void store_to(int *a) {
  a[global_id()] = 1; // case null: invalid-address // case host_memory: invalid-address // case freed: use-after-free
}

struct Node {
  Node *next;
  int value;
};

__global__ void chase_null(Node *list, int *a) {
  Node *third = list->next->next; // case chase_null: invalid-address
  a[global_id()] = third->value;
}

__global__ void copy(const int *from, int *to) { // case copied_whole: clean // case pinned_is_written: clean
  to[global_id()] = from[global_id()]; // case never_copied: uninitialized // case copied_half: uninitialized // case copied_on: uninitialized
}

__global__ void unset_sum(int *sum) {
  atomicAdd(sum, 1); // case unset_sum: uninitialized
}

__global__ void exchange_first(int *a) { // case exchange_first: clean
  atomicExch(&a[global_id()], 1);
}

__global__ void unset_accumulator(int *a) {
  a[global_id()] += 2; // case unset_accumulator: uninitialized
}

__global__ void halo_missing(int *a, int *) {
  __shared__ int tile[THREADS + 1];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  a[global_id()] = tile[threadIdx.x + 1]; // case halo_missing: uninitialized
}

__global__ void other_blocks_shared(int *a, int *) {
  __shared__ int tile[THREADS];
  if (blockIdx.x == 0) tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  a[global_id()] = tile[THREADS - 1 - threadIdx.x]; // case other_blocks_shared: uninitialized
}

__global__ void unrolled_sum(int *a, int *) {
  __shared__ int tile[16];
  if (threadIdx.x < 15) tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (int i = 0; i < 16; i += 5) a[global_id()] += tile[i]; // case unrolled_sum: uninitialized
}

// An optimizer makes these loads ahead of their guards, and then selects.
__global__ void guarded(int *a, int readers) { // case guarded: clean
  __shared__ float scale[2];
  float value = a[global_id()];
  if (readers < 0) scale[0] = scale[1] = value;
  __syncthreads();
  if (int(threadIdx.x) < readers) value = value * scale[0] + scale[1]; // case guard_holds: uninitialized
  a[global_id()] = value;
}

__global__ void guarded_test(int *a, int wanted) { // case guarded_test: clean
  __shared__ int limit;
  if (wanted > 1 && threadIdx.x == 0) limit = a[0];
  __syncthreads();
  if (wanted && limit > 3) a[global_id() + 1] = 4;
}

__global__ void unset_flag(int *a, int wanted) {
  __shared__ int limit;
  if (wanted > 1 && threadIdx.x == 0) limit = a[0];
  __syncthreads();
  if (limit == 12345) a[global_id()] = 4; // case unset_flag: uninitialized
}

struct Padded {
  char tag;
  double weight;
  int count;
};

__global__ void fill_padded(Padded *items) {
  Padded &item = items[global_id()];
  item.tag = 'a', item.weight = 0.5, item.count = threadIdx.x;
}

__global__ void copy_padded(const Padded *from, Padded *to) { // case padding: clean
  __shared__ Padded tile[THREADS];
  Padded item = from[global_id()];
  item.tag++, item.count = 3;
  to[global_id()] = item;
  tile[threadIdx.x].tag = 'b', tile[threadIdx.x].weight = 2, tile[threadIdx.x].count = 4;
  __syncthreads();
  to[global_id()] = tile[THREADS - 1 - threadIdx.x];
}

__global__ void fill_first(int2 *pairs) { pairs[global_id()].x = 1; }

__global__ void read_second(const int2 *pairs, int *a) {
  a[global_id()] = pairs[global_id()].y; // case unset_member: uninitialized
}

__global__ void some_assert(int *a, int *) {
  assert(global_id() != 700 + a[0]); // case some_assert: assertion
  __syncthreads();
}

__global__ void trap(int *a, int *) {
  if (a[global_id()] == 0) __builtin_trap(); // case trap: assertion
}

__global__ void library(int *a, int *) { // case library: clean
  assert(a[global_id()] == 0);
  if (threadIdx.x == 0) printf("block %d of %s\n", blockIdx.x, "four");
  float sine, cosine;
  sincosf(threadIdx.x * 1e6f, &sine, &cosine);
  a[global_id()] = __syncthreads_count(sine > cosine) + __syncthreads_or(sine > 0) + int(pow(1.01, threadIdx.x));
  if (threadIdx.x % 64) return;
  int *block = static_cast<int *>(malloc(64));
  block[3] = 1;
  a[global_id()] = block[3];
  free(block);
}

int host_array[COUNT];

int *half_written() {
  int *half = unwritten();
  must(hipMemcpy(half, host_array, sizeof host_array / 2, hipMemcpyHostToDevice));
  return half;
}

void list_cases() {
  KERNEL(before_start);
  CASE(one_byte_over, one_byte_over<<<BLOCKS, THREADS>>>(zeros<char>(1001)));
  CASE(vector_tail, vector_tail<<<BLOCKS, THREADS>>>(reinterpret_cast<float4 *>(zeros(1002)), zeros<float>()));
  CASE(uniform_over, uniform_over<<<BLOCKS, THREADS>>>(zeros(), zeros(), COUNT));
  CASE(three_uniform, three_uniform<<<BLOCKS, THREADS>>>(zeros<float3>(1), zeros<float>()));
  CASE(uniform_byte, uniform_byte<<<BLOCKS, THREADS>>>(zeros<char>(3), zeros()));
  KERNEL(atomic_over);
  KERNEL(in_callee);
  KERNEL(shared_before);
  CASE(dynamic_fits, dynamic_shared<<<BLOCKS, THREADS, THREADS * sizeof(int)>>>(zeros()));
  CASE(dynamic_short, dynamic_shared<<<BLOCKS, THREADS, THREADS * sizeof(int) - 1>>>(zeros()));
  KERNEL(variable_over);
  KERNEL(variable_fits);
  CASE(null, store_to<<<BLOCKS, THREADS>>>(nullptr));
  CASE(host_memory, store_to<<<BLOCKS, THREADS>>>(host_array));
  CASE(freed, int *gone = zeros(); must(hipFree(gone)); zeros(); store_to<<<BLOCKS, THREADS>>>(gone));
  CASE(chase_null, chase_null<<<BLOCKS, THREADS>>>(zeros<Node>(1), zeros()));
  CASE(never_copied, copy<<<BLOCKS, THREADS>>>(unwritten(), unwritten()));
  CASE(copied_half, copy<<<BLOCKS, THREADS>>>(half_written(), unwritten()));
  CASE(copied_on, int *second = unwritten(); must(hipMemcpy(second, half_written(), COUNT * 4, hipMemcpyDefault));
       copy<<<BLOCKS, THREADS>>>(second, unwritten()));
  CASE(copied_whole, int *second = unwritten(); must(hipMemcpy(second, zeros(), COUNT * 4, hipMemcpyDefault));
       copy<<<BLOCKS, THREADS>>>(second, unwritten()));
  CASE(pinned_is_written, int *pinned; must(hipHostMalloc(&pinned, COUNT * 4)); std::memset(pinned, 1, COUNT * 4);
       copy<<<BLOCKS, THREADS>>>(pinned, unwritten()));
  CASE(unset_sum, unset_sum<<<BLOCKS, THREADS>>>(unwritten(1)));
  CASE(exchange_first, exchange_first<<<BLOCKS, THREADS>>>(unwritten()));
  CASE(unset_accumulator, unset_accumulator<<<BLOCKS, THREADS>>>(unwritten()));
  KERNEL(halo_missing);
  KERNEL(unrolled_sum);
  KERNEL(other_blocks_shared);
  CASE(guarded, guarded<<<BLOCKS, THREADS>>>(zeros(), 0));
  CASE(guard_holds, guarded<<<BLOCKS, THREADS>>>(zeros(), 1));
  CASE(guarded_test, guarded_test<<<BLOCKS, THREADS>>>(zeros(), 0));
  CASE(unset_flag, unset_flag<<<BLOCKS, THREADS>>>(zeros(), 0));
  CASE(padding, Padded *items = unwritten<Padded>(); fill_padded<<<BLOCKS, THREADS>>>(items);
       copy_padded<<<BLOCKS, THREADS>>>(items, unwritten<Padded>()));
  CASE(unset_member, int2 *pairs = unwritten<int2>(); fill_first<<<BLOCKS, THREADS>>>(pairs);
       read_second<<<BLOCKS, THREADS>>>(pairs, zeros()));
  KERNEL(some_assert);
  KERNEL(trap);
  KERNEL(library);
}
