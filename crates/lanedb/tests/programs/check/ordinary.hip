// The host's ordinary memory: its heap, its stack and its globals. See cases.h.
#include "cases.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <thread>
#include <vector>

constexpr size_t LARGE = 5 << 20;

__global__ void twice(int *to, const int *from) {
  // clang-format off
  to[global_id()] = 2 * from[global_id()]; // case from_malloc: uninitialized // case half_of_new: uninitialized // case last_of_large: uninitialized // case one_of_large: uninitialized // case grown: uninitialized // case by_way_of_another: uninitialized // case staged: uninitialized // case registered: uninitialized // case from_stack: uninitialized
  // clang-format on
}

__global__ void plain_copy(int *to, const int *from) { to[global_id()] = from[global_id()]; } // case last_one: uninitialized
__global__ void add_up(int *sum) { atomicAdd(sum, 1); } // case accumulator: uninitialized
__global__ void fill(int *to) { to[global_id()] = 1; }

__constant__ int weights[THREADS];
__global__ void weigh(int *to) { to[global_id()] = 3 * weights[threadIdx.x]; } // case to_symbol: uninitialized

template <class T> T *on_device(const T *from, size_t count = COUNT) {
  T *to = unwritten<T>(count);
  // clang-format off
  must(hipMemcpy(to, from, count * sizeof(T), hipMemcpyHostToDevice)); // case short_source: api-error // case freed_source: api-error // case freed_large: api-error // case short_global: api-error // case short_local: api-error
  // clang-format on
  return to;
}

int *ints(size_t count, size_t written) {
  int *all = static_cast<int *>(malloc(count * sizeof(int)));
  memset(all, 0, written * sizeof(int));
  return all;
}

void use(const int *from) { twice<<<BLOCKS, THREADS>>>(zeros(), from); }

void by_way_of_another() {
  int *unset = ints(COUNT + 1, 0);
  const std::vector<int> copy(unset + 1, unset + COUNT + 1);
  use(on_device(copy.data()));
}

void staged() {
  int *to = unwritten();
  must(hipMemcpyAsync(to, ints(COUNT, 0), COUNT * 4, hipMemcpyHostToDevice, nullptr));
  use(to);
}

void use_registered(size_t written) {
  int *host = ints(COUNT, 0);
  must(hipHostRegister(host, COUNT * 4, 0));
  memset(host, 0, written * 4);
  use(host);
}

void from_stack() {
  int unset[8 * COUNT];
  use(on_device(unset));
}

void output_is_copied() { // case output_is_copied: clean
  int *out = on_device(ints(COUNT, 0));
  fill<<<BLOCKS, THREADS>>>(out);
  use(out);
}

// Some labels and flags are bound to be the very bits that unwritten memory has.
struct Item {
  unsigned char label;
  double value;
  unsigned is_odd : 1;
};

__global__ void move_items(Item *to, const Item *from, int *sums) {
  __shared__ Item tile[THREADS];
  tile[threadIdx.x] = from[global_id()];
  __syncthreads();
  const Item item = tile[THREADS - 1 - threadIdx.x];
  to[global_id()] = item;
  sums[global_id()] = item.label + item.is_odd + item.value;
}

void padded() { // case padded: clean
  Item *items = new Item[COUNT];
  for (int at = 0; at < COUNT; ++at) items[at].label = at, items[at].value = at, items[at].is_odd = at & 1;
  move_items<<<BLOCKS, THREADS>>>(unwritten<Item>(), on_device(items), zeros());
}

__global__ void reverse(float4 *to, const float4 *from) {
  __shared__ float4 tile[THREADS];
  tile[threadIdx.x] = from[threadIdx.x];
  __syncthreads();
  to[threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
}

void spare_component() { // case spare_component: clean
  auto *points = static_cast<float4 *>(malloc(THREADS * sizeof(float4)));
  for (int at = 0; at < THREADS; ++at) points[at].x = points[at].y = points[at].z = at;
  reverse<<<1, THREADS>>>(unwritten<float4>(), on_device(points, THREADS));
}

// Each row has room for more than it holds, and is moved whole.
__global__ void move_rows(int *to, const int *from, int length) {
  __shared__ int row[THREADS];
  row[threadIdx.x] = from[global_id()];
  __syncthreads();
  const int at = THREADS - 1 - threadIdx.x;
  to[blockIdx.x * THREADS + at] = at < length ? row[at] + 1 : row[at]; // case spare_room_is_used: uninitialized
}

void spare_room(int length) {
  int *rows = ints(COUNT, 0);
  for (int row = 0; row < BLOCKS; ++row) memset(rows + row * THREADS, 0, 100 * 4);
  move_rows<<<BLOCKS, THREADS>>>(unwritten(), on_device(rows), length);
}

struct Settings {
  char mode;
  double scale;
  int offset, spare;
};

__global__ void apply(int *to, Settings settings) { // case unset_argument: uninitialized
  to[global_id()] = settings.mode * settings.scale + settings.offset;
}

void pass(bool sets_offset) {
  Settings *settings = new Settings;
  settings->mode = 1, settings->scale = 2;
  if (sets_offset) settings->offset = 3;
  apply<<<BLOCKS, THREADS>>>(zeros(), *settings);
}

void short_destination() {
  int *host = ints(COUNT - 1, 0), *next = ints(COUNT, COUNT);
  must(hipMemcpy(host, zeros(), COUNT * 4, hipMemcpyDeviceToHost)); // case short_destination: api-error
  free(next), free(host);
}

void short_rows() {
  std::vector<int> host(COUNT);
  must(hipMemcpy2D(host.data(), 80, zeros(), 64, 64, COUNT / 16, hipMemcpyDeviceToHost)); // case short_rows: api-error
}

void freed_source(size_t count) {
  int *host = ints(count, COUNT);
  free(host);
  ints(count, COUNT);
  on_device(host);
}

int global[COUNT], next_global[COUNT];

void short_local() {
  int next[COUNT] = {}, local[COUNT] = {};
  on_device(next), on_device(local + 1);
}

// Its pitches go on the stack, as the seventh argument does.
void rows_of_local() { // case rows_of_local: clean
  int next[4] = {}, local[16][4] = {};
  use(zeros()), on_device(next, 4);
  must(hipMemcpy2DAsync(unwritten(), 16, local, 16, 16, 16, hipMemcpyHostToDevice, nullptr));
}

// An optimizer gives them the same bytes.
void locals_in_turn() { // case locals_in_turn: clean
  on_device(std::array<int, COUNT>().data());
  { int large[COUNT] = {}; on_device(large); }
  int small[8] = {};
  use(zeros()), on_device(small, 8);
}

void exact_fits() { // case exact_fits: clean
  int local[2][COUNT] = {};
  void *aligned;
  assert(!posix_memalign(&aligned, 256, COUNT * 4));
  memset(aligned, 0, COUNT * 4);
  int *shrunk = static_cast<int *>(realloc(ints(LARGE, COUNT), COUNT * 4)), *cleared = static_cast<int *>(calloc(LARGE, 4));
  for (int *from : {global, next_global, local[0], local[1], static_cast<int *>(aligned), shrunk, cleared + LARGE - COUNT})
    use(on_device(from));
  on_device(local[0], 2 * COUNT);
  // A program may use all that it is told a block has.
  char *text = static_cast<char *>(malloc(5));
  const size_t size = malloc_usable_size(text);
  memset(text, 'x', size);
  on_device(text, size);
  assert(static_cast<char *>(realloc(text, 99))[size - 1] == 'x');
}

void untouched_takes_no_memory() { // case untouched_takes_no_memory: clean
  for (int round = 0; round < 8; ++round) use(on_device(ints(64 << 20, COUNT)));
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  assert(usage.ru_maxrss < 200 << 10);
}

void threads_and_forks() { // case threads_and_forks: clean
  std::vector<std::thread> threads;
  for (int number = 0; number < 3; ++number)
    threads.emplace_back([] {
      for (int round = 0; round < 10000; ++round) std::vector<int>(round % 300).push_back(round);
    });
  for (int round = 0, status; round < 10; ++round) {
    int *before = ints(LARGE, 1);
    if (!fork()) free(ints(LARGE, 1)), free(before), _exit(0);
    assert(wait(&status) > 0 && status == 0);
    free(before);
  }
  for (std::thread &thread : threads) thread.join();
  use(on_device(ints(COUNT, COUNT)));
}

int *pinned() {
  int *memory;
  must(hipHostMalloc(&memory, COUNT * 4));
  return memory;
}

void touch(int *memory) {
  use(zeros());
  must(hipDeviceSynchronize());
  memory[3] += 1; // case device_memory: invalid-address // case freed_pinned: use-after-free
}

void writes_last(int last, bool frees) {
  int *memory;
  must(hipMallocManaged(&memory, 100 * 4)); // case past_managed: out-of-bounds // case past_freed: out-of-bounds
  use(zeros());
  memory[last] = 0;
  if (frees) must(hipFree(memory));
}

void pinned_as_device() { must(hipFree(pinned())); }       // case pinned_as_device: api-error
void device_as_pinned() { must(hipHostFree(unwritten())); } // case device_as_pinned: api-error

void each_frees_its_own() { // case each_frees_its_own: clean
  void *managed, *signal;
  must(hipMallocManaged(&managed, 8));
  must(hipExtMallocWithFlags(&signal, 8, hipMallocSignalMemory));
  use(zeros());
  must(hipFree(managed)), must(hipFree(signal)), must(hipFree(unwritten())), must(hipHostFree(pinned()));
}

void list_cases() {
#define RUN(name) CASE(name, name())
  CASE(from_malloc, use(on_device(ints(COUNT, 0))));
  CASE(half_of_new, int *host = new int[COUNT]; memset(host, 0, COUNT * 2); use(on_device(host)));
  CASE(last_one, plain_copy<<<BLOCKS, THREADS>>>(zeros(), on_device(ints(COUNT, COUNT - 1))));
  CASE(last_of_large, use(on_device(ints(LARGE, LARGE - 1), LARGE) + LARGE - COUNT));
  CASE(one_of_large, int *host = ints(LARGE, 9); memset(host + 10, 0, 4 * (LARGE - 10)); use(on_device(host, LARGE)));
  CASE(grown, use(on_device(static_cast<int *>(realloc(ints(9, 9), COUNT * 4)))));
  CASE(accumulator, add_up<<<1, 1>>>(on_device(new int, 1)));
  CASE(to_symbol, must(hipMemcpyToSymbol(weights, ints(THREADS, 9), sizeof weights)); weigh<<<BLOCKS, THREADS>>>(zeros()));
  RUN(by_way_of_another);
  RUN(staged);
  CASE(registered, use_registered(COUNT - 9));
  CASE(registered_and_written, use_registered(COUNT)); // case registered_and_written: clean
  RUN(from_stack);
  RUN(output_is_copied);
  RUN(padded);
  CASE(spare_room, spare_room(100)); // case spare_room: clean
  CASE(spare_room_is_used, spare_room(101));
  RUN(spare_component);
  CASE(unset_argument, pass(false));
  CASE(spare_argument, pass(true)); // case spare_argument: clean
  CASE(short_source, on_device(ints(COUNT, COUNT) + 1));
  RUN(short_destination);
  RUN(short_rows);
  CASE(freed_source, freed_source(COUNT));
  CASE(freed_large, freed_source(LARGE));
  CASE(short_global, on_device(global + 1));
  RUN(short_local);
  RUN(rows_of_local);
  RUN(locals_in_turn);
  RUN(exact_fits);
  RUN(untouched_takes_no_memory);
  RUN(threads_and_forks);
  CASE(device_memory, touch(zeros()));
  CASE(freed_pinned, int *memory = pinned(); must(hipHostFree(memory)); touch(memory));
  CASE(past_managed, writes_last(100, false));
  CASE(past_freed, writes_last(120, true));
  CASE(within_managed, writes_last(99, true), writes_last(99, false)); // case within_managed: clean
  RUN(pinned_as_device);
  RUN(device_as_pinned);
  RUN(each_frees_its_own);
}
