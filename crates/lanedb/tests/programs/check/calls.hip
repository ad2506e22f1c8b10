// The order of the host's calls, calls that fail, and leaks. See cases.h.
#include "cases.h"

__global__ void fill(int *to, int value) { to[global_id()] = value; }

__global__ void use(int *to, const int *from) {
  // clang-format off
  to[global_id()] = from[global_id()]; // case free_comes_first: race // case free_comes_second: race // case unordered_allocation: race // case device_copy: race // case far_apart: race // case graph_frees: race // case freed_in_order: use-after-free
  // clang-format on
}

int *allocated_on(hipStream_t stream) {
  int *memory;
  must(hipMallocAsync(&memory, COUNT * 4, stream));
  must(hipMemsetAsync(memory, 0, COUNT * 4, stream));
  must(hipStreamSynchronize(stream));
  return memory;
}

void free_comes_first() {
  hipStream_t owner = new_stream();
  int *out = zeros(), *buffer = allocated_on(owner);
  use<<<BLOCKS, THREADS, 0, new_stream()>>>(out, buffer);
  must(hipFreeAsync(buffer, owner));
}

void free_comes_second() {
  hipStream_t owner = new_stream();
  int *out = zeros(), *other = zeros(), *buffer = allocated_on(owner);
  use<<<BLOCKS, THREADS, 0, new_stream()>>>(out, buffer);
  fill<<<BLOCKS, THREADS, 0, owner>>>(other, 0);
  must(hipFreeAsync(buffer, owner));
}

void freed_in_order() {
  int *out = zeros(), *buffer = allocated_on(nullptr);
  must(hipFreeAsync(buffer, nullptr));
  use<<<BLOCKS, THREADS>>>(out, buffer);
}

void free_waits_for_event() { // case free_waits_for_event: clean
  hipStream_t owner = new_stream(), user = new_stream();
  hipEvent_t used;
  int *out = zeros(), *buffer = allocated_on(owner);
  use<<<BLOCKS, THREADS, 0, user>>>(out, buffer);
  must(hipEventCreate(&used));
  must(hipEventRecord(used, user));
  must(hipStreamWaitEvent(owner, used));
  must(hipFreeAsync(buffer, owner));
}

void free_during_copy() {
  hipStream_t owner = new_stream(), user = new_stream();
  int *out = zeros(), *buffer = allocated_on(owner);
  fill<<<BLOCKS, THREADS, 0, user>>>(out, 0);
  must(hipMemcpyAsync(out, buffer, 64, hipMemcpyDeviceToDevice, user)); // case free_during_copy: race
  must(hipFreeAsync(buffer, owner));
}

void unordered_allocation() {
  int *in = zeros(), *buffer;
  must(hipMallocAsync(&buffer, COUNT * 4, new_stream()));
  use<<<BLOCKS, THREADS, 0, new_stream()>>>(buffer, in);
}

void graph_frees() {
  hipStream_t owner = new_stream();
  hipGraph_t graph;
  hipGraphExec_t executable;
  int *in = zeros(), *buffer;
  must(hipStreamBeginCapture(owner, hipStreamCaptureModeRelaxed));
  must(hipMallocAsync(&buffer, COUNT * 4, owner));
  must(hipFreeAsync(buffer, owner));
  must(hipStreamEndCapture(owner, &graph));
  must(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  must(hipGraphLaunch(executable, owner));
  use<<<BLOCKS, THREADS, 0, new_stream()>>>(buffer, in);
}

void device_copy() {
  int *a = zeros(), *b = zeros(), *out = zeros();
  must(hipMemcpy(b, a, COUNT * 4, hipMemcpyDeviceToDevice));
  use<<<BLOCKS, THREADS, 0, new_stream()>>>(out, b);
}

void two_fills(size_t offset) { // case adjoining_fills: clean
  char *bytes = zeros<char>();
  must(hipMemsetAsync(bytes, 1, 100, new_stream()));
  must(hipMemsetAsync(bytes + offset, 2, 100, new_stream())); // case overlapping_fills: race
}

__global__ void count(int *bins) { atomicAdd(bins + threadIdx.x, 1); } // case fill_during_atomics: race

void fill_during_atomics() {
  int *bins = zeros();
  must(hipMemsetAsync(bins, 0, COUNT * 4, new_stream()));
  count<<<BLOCKS, THREADS, 0, new_stream()>>>(bins);
}

// So many operations lie between the two that the library waits for the stream, which orders nothing.
void far_apart() {
  int *cells = zeros(), *other = zeros(), *out = zeros();
  hipStream_t stream = new_stream();
  fill<<<1, 1, 0, stream>>>(cells, 1);
  for (int round = 0; round < 1100; ++round) fill<<<1, 1, 0, stream>>>(other, round);
  for (int round = 0; round < 8000; ++round) must(hipMemsetAsync(other, 0, 4, stream));
  use<<<1, 1, 0, new_stream()>>>(out, cells);
}

void later_wait_orders_nothing() {
  int *cells = zeros(), *other = zeros();
  hipStream_t first = new_stream(), second = new_stream();
  must(hipMemsetAsync(cells, 1, 64, first));
  fill<<<1, 1, 0, second>>>(other, 0);
  must(hipMemsetAsync(cells, 2, 64, second)); // case later_wait_orders_nothing: race
  must(hipStreamSynchronize(first));
  fill<<<1, 1, 0, second>>>(other, 0);
}

void refused_launch(bool asks) { // case refused_and_asked: clean
  fill<<<1, 2048>>>(zeros(), 0); // case refused_launch: api-error
  if (asks) (void)hipGetLastError();
}

void direct_launch(bool tests) { // case direct_launch_tested: clean
  int *cells = zeros();
  void *arguments[] = {&cells, &cells};
  if (tests && hipLaunchKernel(reinterpret_cast<void *>(fill), 0, 1, arguments, 0, nullptr) != hipSuccess) return;
  (void)hipLaunchKernel(reinterpret_cast<void *>(fill), 0, 1, arguments, 0, nullptr); // case direct_launch: api-error
  must(hipDeviceSynchronize());
}

void frees(int *pointer) {
  if (hipFree(pointer) != hipSuccess) (void)hipGetLastError(); // case freed_twice: api-error // case frees_middle: api-error // case frees_ordinary: api-error
}

void copies(size_t size) {
  static char host[2 * COUNT];
  (void)hipMemcpy(host, zeros<char>(), size, hipMemcpyDeviceToHost); // case long_copy: api-error
  must(hipDeviceSynchronize());
}

void long_fill() {
  (void)hipMemset(zeros() + 1, 0, COUNT * 4); // case long_fill: api-error
  must(hipDeviceSynchronize());
}

void copies_freed() {
  int *cells = zeros(), host;
  must(hipFree(cells));
  (void)hipMemcpy(&host, cells, 4, hipMemcpyDeviceToHost); // case copies_freed: api-error
}

void destroyed_stream() {
  hipStream_t stream = new_stream();
  must(hipStreamDestroy(stream));
  (void)hipStreamSynchronize(stream); // case destroyed_stream: api-error
  must(hipDeviceSynchronize());
}

void destroyed_event() {
  hipEvent_t event;
  must(hipEventCreate(&event));
  must(hipEventDestroy(event));
  (void)hipEventRecord(event); // case destroyed_event: api-error
  must(hipDeviceSynchronize());
}

void probes() { // case probes: clean
  int *huge, plain;
  hipPointerAttribute_t about;
  (void)hipMalloc(&huge, size_t(1) << 50);
  (void)hipPointerGetAttributes(&about, &plain);
  (void)hipSetDevice(99);
  (void)hipFree(nullptr);
}

void leaks_pinned() {
  void *memory;
  must(hipHostMalloc(&memory, 64)); // case leaks_pinned: leak
}

void leaks_through_wrapper() {
  must(hipFree(unwritten()));
  for (int round = 0; round < 3; ++round) unwritten(); // case leaks_through_wrapper: leak
}

// It is constructed before the first HIP call, and so destroyed late.
struct Owner {
  void *memory = nullptr;
  ~Owner() { must(hipFree(memory)); }
} owner;

void leaks_nothing() { // case leaks_nothing: clean
  void *memory;
  must(hipMalloc(&owner.memory, 64));
  must(hipMallocAsync(&memory, 64, nullptr));
  must(hipFreeAsync(memory, nullptr));
}

__global__ void nothing() {}

void shifts(int by) { // case copies_onto_itself: clean
  int *cells = zeros();
  must(hipMemcpy(cells + by, cells, 400, hipMemcpyDeviceToDevice)); // case copies_overlap: api-error
}

__global__ void store_one(int *to) { to[threadIdx.x] = 1; } // case after_graphs_free: use-after-free // case other_device: invalid-address // case peer_no_more_device: invalid-address

// A graph allocates, and frees before or after it uses.
template <class Use> void in_graph(bool frees_first, Use use) {
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  hipGraphExec_t executable;
  int *scratch;
  must(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  must(hipMallocAsync(&scratch, 256, stream));
  if (frees_first) must(hipFreeAsync(scratch, stream));
  use(scratch, stream);
  if (!frees_first) must(hipFreeAsync(scratch, stream));
  must(hipStreamEndCapture(stream, &graph)), must(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  must(hipGraphLaunch(executable, stream)), must(hipGraphLaunch(executable, stream));
}

void stores(int *to, hipStream_t stream) { store_one<<<1, 64, 0, stream>>>(to); }
void clears(int *to, hipStream_t stream) { must(hipMemsetAsync(to, 0, 256, stream)); }

// The second device uses the first one's memory, after it has turned peer access on and off so many times.
void from_second_device(int changes) {
  int *first = zeros();
  must(hipSetDevice(1));
  for (int change = 0; change < changes; ++change) must(change % 2 ? hipDeviceDisablePeerAccess(0) : hipDeviceEnablePeerAccess(0, 0));
  must(hipMemcpyPeer(zeros(), 1, first, 0, 256));
  stores(zeros(), nullptr), stores(first, nullptr);
}

void list_cases() {
  // A run with no kernel fails.
  nothing<<<1, 1>>>();
#define PLAIN(name) CASE(name, name())
  CASE(after_graphs_free, in_graph(true, stores));
  CASE(before_graphs_free, in_graph(false, stores), in_graph(false, clears)); // case before_graphs_free: clean
  CASE(other_device, from_second_device(0));
  CASE(peer_device, from_second_device(1)); // case peer_device: clean
  CASE(peer_no_more_device, from_second_device(2));
  PLAIN(free_comes_first);
  PLAIN(free_comes_second);
  PLAIN(freed_in_order);
  PLAIN(free_waits_for_event);
  PLAIN(free_during_copy);
  PLAIN(unordered_allocation);
  PLAIN(graph_frees);
  PLAIN(device_copy);
  CASE(overlapping_fills, two_fills(99));
  CASE(adjoining_fills, two_fills(100));
  PLAIN(fill_during_atomics);
  PLAIN(far_apart);
  PLAIN(later_wait_orders_nothing);
  CASE(refused_launch, refused_launch(false));
  CASE(refused_and_asked, refused_launch(true));
  CASE(direct_launch, direct_launch(false));
  CASE(direct_launch_tested, direct_launch(true));
  CASE(freed_twice, int *cells = zeros(); frees(cells); frees(cells));
  CASE(frees_middle, frees(zeros() + 1));
  CASE(frees_ordinary, frees(new int));
  CASE(long_copy, copies(COUNT + 1));
  PLAIN(long_fill);
  PLAIN(copies_freed);
  PLAIN(destroyed_stream);
  PLAIN(destroyed_event);
  PLAIN(probes);
  PLAIN(leaks_pinned);
  PLAIN(leaks_through_wrapper);
  PLAIN(leaks_nothing);
  CASE(copies_overlap, shifts(99));
  CASE(copies_onto_itself, shifts(0), shifts(100));
}
