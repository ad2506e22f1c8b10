// Values that nothing wrote, which are bugs only once they are used.
#include "cases.h"

#include <hip/hip_cooperative_groups.h>

// An optimizer erases a plain local that is never set, so these cases keep theirs in memory with an index.
__global__ void private_sum(int *a, int *b) {
  int bins[64];
  for (int i = 0; i < 4 + b[0]; ++i) bins[i] = 0;
  a[global_id()] = bins[b[1] + threadIdx.x % 8] + 1; // case private_sum: uninitialized
}

__global__ void private_branch(int *a, int *b) {
  int seen[64];
  seen[b[0]] = 1;
  if (seen[b[1] + threadIdx.x % 2] == 7) a[global_id()] = 1; // case private_branch: uninitialized
}

__global__ void private_index(int *a, int *b) {
  int order[64];
  order[b[0]] = 1;
  a[global_id()] = b[order[b[1] + 1] & 63]; // case private_index: uninitialized
}

__global__ void private_byte(int *a, int *b) {
  unsigned char text[256];
  text[b[0]] = 1;
  a[global_id()] = text[b[1] + 1]; // case private_byte: uninitialized
}

__global__ void private_dropped(int *a, int *b) { // case private_dropped: clean
  int items[64];
  for (int i = 0; i < 4 + b[0]; ++i) items[i] = i;
  const int doubled = items[b[1] + threadIdx.x % 8] * 2;
  if (threadIdx.x % 8 < 4) a[global_id()] = doubled;
}

__device__ __noinline__ int dirty_stack(int at) {
  volatile int scratch[64];
  for (int i = 0; i < 64; ++i) scratch[i] = i;
  return scratch[at];
}

__device__ __noinline__ int read_stack(int at) {
  int scratch[64];
  scratch[at] = 1;
  return scratch[at + threadIdx.x % 2]; // case stale_frame: uninitialized
}

__global__ void stale_frame(int *a, int *b) {
  a[global_id()] = dirty_stack(b[0]);
  a[global_id()] += read_stack(b[1] + 9);
}

// The value passes through private memory and a call before it is used.
__device__ __noinline__ float halved(float value) { return value / 2; }

__global__ void carried(const float *in, int *a) {
  float kept[64];
  kept[a[0]] = in[global_id()]; // case carried: uninitialized
  a[global_id() + 1] = halved(kept[a[0]]);
}

__global__ void global_dropped(const int *in, int *a) { // case global_dropped: clean
  const int item = *static_cast<const volatile int *>(in + global_id());
  if (a[0] > 0) a[global_id() + 1] = item;
}

// One load takes a written and an unwritten number.
__global__ void merged_load(int *a, int *) {
  __shared__ int2 pairs[THREADS];
  pairs[threadIdx.x].x = 1;
  __syncthreads();
  const int2 pair = pairs[THREADS - 1 - threadIdx.x]; // case merged_load: uninitialized
  a[global_id()] = pair.x + pair.y;
}

struct Padded {
  char tag;
  short level;
  int count;
  bool is_set;
  double weight;
  int last;
};

__device__ __noinline__ Padded made(int count) {
  Padded item;
  item.tag = 'a', item.level = 2, item.count = count, item.is_set = true, item.weight = 0.5, item.last = 3;
  return item;
}

__global__ void private_padding(Padded *out) { // case private_padding: clean
  __shared__ Padded tile[THREADS];
  Padded item = made(threadIdx.x), copy = item;
  tile[threadIdx.x] = copy;
  __syncthreads();
  item = tile[THREADS - 1 - threadIdx.x];
  if (item.is_set) item.level += item.tag;
  out[global_id()] = item;
}

// Neither a shift nor a mask makes padding of a member, and a vector has none.
__global__ void unset_member(int *a, int *b) {
  Padded items[32];
  items[b[0] + 1].last = b[2];
  a[global_id()] = items[b[1]].last * 2; // case unset_member: uninitialized
}

__global__ void unset_truth(int *a, int *b) {
  Padded items[32];
  items[b[0] + 1].is_set = b[2];
  a[global_id()] = items[b[1]].is_set; // case unset_truth: uninitialized
}

__global__ void unset_component(float4 *out, int *b) {
  float4 points[32];
  points[b[0]].x = 1;
  out[global_id()] = points[b[1]]; // case unset_component: uninitialized
}

struct Bits {
  unsigned low : 3, high : 7, flag : 1;
};

__global__ void bit_fields(Bits *out, int *a) { // case bit_fields: clean
  Bits bits;
  bits.low = threadIdx.x, bits.flag = 1;
  out[global_id()].high = bits.low + bits.flag;
  a[global_id()] = out[global_id()].high;
}

__global__ void set_bit(int *masks) {
  masks[global_id()] |= 1 << threadIdx.x % 32; // case set_bit: uninitialized
}

// A copy leaves unwritten what was unwritten.
struct Wide {
  int first, second, third, fourth;
};

__global__ void member_copied_on(Wide *out, int *a) {
  __shared__ Wide tile[THREADS];
  tile[threadIdx.x].first = 1;
  __syncthreads();
  out[global_id()] = tile[THREADS - 1 - threadIdx.x]; // case member_copied_on: uninitialized
  __syncthreads();
  a[global_id()] = out[global_id() ^ 1].third; // case member_copied_on: uninitialized
}

__global__ void least(int *out, bool is_guarded) { // case absent_lane_guarded: clean
  int x = 5 + threadIdx.x;
  for (int step = 32; step; step /= 2) {
    const int other = __shfl_down(x, step); // case absent_lane: uninitialized
    if (!is_guarded || threadIdx.x + step < blockDim.x) x = min(x, other);
  }
  if (threadIdx.x == 0) *out = x;
}

__global__ void returned_lane(int *a, int *) {
  if (threadIdx.x % 64 == 0) return;
  a[global_id()] = __shfl(a[global_id()] + 1.5f, 0); // case returned_lane: uninitialized
}

__global__ void printed(const int *in) {
  printf("%d\n", in[3]); // case printed: uninitialized
}

// An optimizer loads `total` ahead of its guard, while another wave writes it.
__global__ void hoisted(int *a, int reader) { // case hoisted: clean
  __shared__ int total;
  int value = a[global_id()];
  if (threadIdx.x == 0) total = value;
  __syncthreads();
  if (threadIdx.x == 64) total = value + 1; // case hoisted_and_used: race
  if (int(threadIdx.x) == reader) value += total; // case hoisted_and_used: race
  a[global_id()] = value;
}

// The same, but the first hundred waves all need the value.
__global__ void hoisted_late(int *a, int readers) { // case hoisted_late: clean
  __shared__ int total;
  int value = a[threadIdx.x];
  if (threadIdx.x == 0) total = value;
  __syncthreads();
  if (threadIdx.x == 64 && blockIdx.x == 50) total = value + 1; // case hoisted_late_and_used: race
  if (int(blockIdx.x) < readers) value += total;                // case hoisted_late_and_used: race
  a[THREADS + global_id()] = value;
}

// One instruction computes with a value that all lanes have loaded, and beside it with an unwritten one.
__global__ void packed_pair(int *a, int *) { // case packed_pair: clean
#if defined(__gfx90a__) || defined(__gfx942__)
  __shared__ float cells[2 * THREADS];
  cells[threadIdx.x] = a[global_id()];
  __syncthreads();
  float __attribute__((ext_vector_type(2))) pair = {cells[0], cells[THREADS + threadIdx.x]};
  asm volatile("v_pk_mul_f32 %0, %0, %0" : "+v"(pair));
  a[global_id()] = pair.x;
#endif
}

struct Maybe {
  bool has;
  double value;
};

__device__ __noinline__ Maybe if_odd(int number) {
  Maybe maybe;
  maybe.has = number % 2;
  if (maybe.has) maybe.value = number;
  return maybe;
}

// The flag comes from a load that all lanes share, and lies in one word with padding.
__global__ void flag_beside_padding(int *a, int *b) { // case flag_beside_padding: clean
  Maybe first = if_odd(threadIdx.x + a[0]), second = first;
  if (second.has) b[global_id()] = second.value;
}

struct Fields {
  unsigned low : 3, middle : 5, high : 9, last : 15;
};

__global__ void fields_in_place(Fields *fields, int *b, bool reads_last) { // case fields_in_place: clean
  Fields &own = fields[threadIdx.x];
  own.low = b[0], own.middle = 1, own.high = threadIdx.x;
  __syncthreads();
  const Fields &other = fields[threadIdx.x ^ 1];
  b[1 + threadIdx.x] = reads_last ? other.last : other.high; // case field_left_unset: uninitialized
}

__global__ void masked_by_flag(int *a, int *b) { // case masked_by_flag: clean
  int values[2];
  bool is_set = a[0] + threadIdx.x < 9;
  if (is_set) values[a[1]] = a[1];
  if (is_set & (values[a[2]] >= 0)) b[global_id()] = 1;
}

// One store has a word of padding, and a word from a load that all lanes share.
__global__ void empty_member(int *a, int *b) { // case empty_member: clean
  struct Tagged {
    struct {} tag;
    int value;
  } own;
  __shared__ Tagged all[THREADS];
  own.value = a[0];
  all[threadIdx.x] = own;
  __syncthreads();
  b[global_id()] = all[threadIdx.x ^ 1].value;
}

__global__ void smooth(int *to, const int *from) {
  const int at = global_id();
  if (at > 0 && at < COUNT - 1) to[at] = from[at - 1] + from[at + 1]; // case edges_copied_over: uninitialized
}

// The copy brings the edges that no round has written over those that were set.
void smooths_twice() {
  int *old = zeros(), *next = unwritten();
  for (int round = 0; round < 2; ++round) {
    smooth<<<BLOCKS, THREADS>>>(next, old);
    must(hipMemcpy(old, next, COUNT * sizeof(int), hipMemcpyDeviceToDevice));
  }
}

// Only the first lane sets what it shuffles.
__global__ void reserves(int *count) { // case reserves: clean
  if (threadIdx.x % 4) return;
  auto group = cooperative_groups::coalesced_threads();
  int start;
  if (group.thread_rank() == 0) start = atomicAdd(count, group.size());
  start = group.shfl(start, 0);
  assert(start < COUNT / 4);
}

__global__ void prints_second(int *numbers) { printf("%d\n", numbers[1]); } // case prints_second: uninitialized

void list_cases() {
  CASE(reserves, reserves<<<BLOCKS, THREADS>>>(zeros()));
  CASE(prints_second, int *numbers = unwritten(); must(hipMemset(numbers, 0, 4)); prints_second<<<1, 1>>>(numbers));
  KERNEL(packed_pair);
  CASE(hoisted_late, hoisted_late<<<51, 128>>>(zeros(8192), 50));
  CASE(hoisted_late_and_used, hoisted_late<<<51, 128>>>(zeros(8192), 51));
  KERNEL(private_sum);
  KERNEL(private_branch);
  KERNEL(private_index);
  KERNEL(private_byte);
  KERNEL(private_dropped);
  KERNEL(stale_frame);
  CASE(carried, carried<<<BLOCKS, THREADS>>>(unwritten<float>(), zeros(COUNT + 1)));
  CASE(global_dropped, global_dropped<<<BLOCKS, THREADS>>>(unwritten(), zeros(COUNT + 1)));
  KERNEL(merged_load);
  CASE(private_padding, private_padding<<<BLOCKS, THREADS>>>(unwritten<Padded>()));
  KERNEL(unset_member);
  KERNEL(unset_truth);
  CASE(unset_component, unset_component<<<BLOCKS, THREADS>>>(zeros<float4>(), zeros()));
  CASE(bit_fields, bit_fields<<<BLOCKS, THREADS>>>(unwritten<Bits>(), zeros()));
  CASE(set_bit, set_bit<<<BLOCKS, THREADS>>>(unwritten()));
  CASE(member_copied_on, member_copied_on<<<BLOCKS, THREADS>>>(unwritten<Wide>(), zeros()));
  CASE(absent_lane, least<<<1, 45>>>(zeros(), false));
  CASE(absent_lane_guarded, least<<<1, 45>>>(zeros(), true));
  KERNEL(returned_lane);
  CASE(printed, printed<<<1, 1>>>(unwritten()));
  CASE(hoisted, hoisted<<<BLOCKS, THREADS>>>(zeros(), 64));
  CASE(hoisted_and_used, hoisted<<<BLOCKS, THREADS>>>(zeros(), 0));
  KERNEL(flag_beside_padding);
  CASE(fields_in_place, fields_in_place<<<1, 64>>>(unwritten<Fields>(), zeros(), false));
  CASE(field_left_unset, fields_in_place<<<1, 64>>>(unwritten<Fields>(), zeros(), true));
  KERNEL(masked_by_flag);
  KERNEL(empty_member);
  CASE(edges_copied_over, smooths_twice());
}
