// The host's own loads and stores in memory that it shares with the GPU. See cases.h.
#include "cases.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

__global__ void fill(int *to, int value) { to[global_id()] = value; }
__global__ void copy(int *to, const int *from) { to[global_id()] = from[global_id()]; }
__global__ void add_up(int *sum) { atomicAdd(sum, 1); }

int *pinned(size_t count = COUNT) {
  int *memory;
  must(hipHostMalloc(&memory, count * sizeof(int)));
  return static_cast<int *>(std::memset(memory, 0, count * sizeof(int)));
}

int *managed(size_t count = COUNT) {
  int *memory;
  must(hipMallocManaged(&memory, count * sizeof(int)));
  return static_cast<int *>(std::memset(memory, 0, count * sizeof(int)));
}

int *registered(int *memory, size_t count) {
  must(hipHostRegister(memory, count * sizeof(int), 0));
  return memory;
}

// A buffer whose first 64 elements a kernel may still be writing.
int *busy(int *memory = pinned(), hipStream_t stream = nullptr) {
  fill<<<1, 64, 0, stream>>>(memory, 7);
  return memory;
}

volatile int sink;

void expect(bool holds, int line = __builtin_LINE()) { must(holds ? hipSuccess : hipErrorUnknown, line); }

void reads_result() { sink = busy()[63]; } // case reads_result: race

void reads_managed_sum() {
  int *sum = managed(1);
  add_up<<<BLOCKS, THREADS>>>(sum);
  sink = *sum; // case reads_managed_sum: race
}

void loops_to_count() {
  int *count = managed(1);
  add_up<<<1, 8>>>(count);
  for (int at = 0; at < *count; ++at) sink = at; // case loops_to_count: race
}

__managed__ int variable;
__global__ void set_variable() { variable = 1; }

void reads_variable() {
  set_variable<<<BLOCKS, THREADS>>>();
  sink = variable; // case reads_variable: race
}

void variable_is_no_leak() { set_variable<<<1, 1>>>(); } // case variable_is_no_leak: clean

void sums_result() {
  int *cells = managed(), total = 0;
  fill<<<BLOCKS, THREADS>>>(cells, 1);
  for (int at = 0; at < COUNT; ++at) total += cells[at]; // case sums_result: race
  sink = total;
}

void tests_convergence() {
  int *done = pinned(1), *device = zeros();
  for (int round = 0; round < 3; ++round) {
    must(hipMemcpyAsync(done, device, 4, hipMemcpyDeviceToHost));
    if (*done) break; // case tests_convergence: race
  }
}

void refills_source() {
  int *staging = pinned();
  must(hipMemcpyAsync(unwritten(), staging, COUNT * 4, hipMemcpyHostToDevice, new_stream()));
  staging[5] = 1; // case refills_source: race
}

void shares_input() { // case shares_input: clean
  int *input = pinned();
  copy<<<BLOCKS, THREADS>>>(unwritten(), input);
  for (int at = 0; at < COUNT; ++at) sink = input[at];
}

void waits_for_other_stream() {
  hipStream_t other = new_stream();
  int *cells = busy(pinned(), new_stream());
  fill<<<1, 64, 0, other>>>(unwritten(), 0);
  must(hipStreamSynchronize(other));
  sink = *cells; // case waits_for_other_stream: race
}

void waits_for_early_event() {
  hipEvent_t event;
  must(hipEventCreate(&event));
  int *first = busy();
  must(hipEventRecord(event));
  int *second = busy();
  must(hipEventSynchronize(event));
  sink = *first;
  sink = *second; // case waits_for_early_event: race
}

void queries_until_done() { // case queries_until_done: clean
  int *cells = busy();
  while (hipStreamQuery(nullptr) == hipErrorNotReady) {}
  expect(*cells == 7);
}

void uses_other_bytes() { // case uses_other_bytes: clean
  int *cells = busy(pinned(1 << 20));
  reinterpret_cast<volatile char *>(cells)[256] = 1;
  for (int at = 64; at < 1 << 20; ++at) cells[at] = at;
  std::memset(cells + 64, 1, sink + 100000);
  std::memcpy(cells + 64, cells + 100000, sink + 20000);
  must(hipDeviceSynchronize());
  expect(cells[63] == 7 && cells[64] == 100000 && cells[6000] == 0x01010101 && cells[99999] == 99999);
}

void overlaps_by_a_byte() {
  int word;
  std::memcpy(&word, reinterpret_cast<char *>(busy()) + 255, 4); // case overlaps_by_a_byte: race
  sink = word;
}

void clears_with_libc() { std::memset(busy(pinned(1 << 16)), 0, sink + 100000); } // case clears_with_libc: race

void prints_string() {
  std::fprintf(std::fopen("/dev/null", "w"), "<%s>", reinterpret_cast<char *>(busy())); // case prints_string: race
}

void saves_to_file() {
  expect(std::fwrite(busy(pinned(1 << 16)), 4, 1 << 16, std::tmpfile()) == 1 << 16); // case saves_to_file: race
}

void passes_through_pipe(int *cells) {
  int ends[2];
  iovec parts[] = {{cells + 64, 4}, {cells + 65, 4}};
  cells[64] = 5, cells[65] = 6;
  expect(!pipe(ends) && writev(ends[1], parts, 2) == 8 && read(ends[0], cells + 70, 8) == 8 && cells[71] == 6);
}

void system_calls() { passes_through_pipe(busy()); } // case system_calls: clean

void system_calls_in_thread() { // case system_calls_in_thread: clean
  int *cells = pinned();
  std::atomic<bool> has_launched = false;
  std::thread worker([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (!has_launched) std::this_thread::yield();
    passes_through_pipe(cells);
  });
  busy(cells);
  has_launched = true;
  worker.join();
}

void reads_in_thread() {
  int *cells = busy();
  std::thread([&] { sink = *cells; }).join(); // case reads_in_thread: race
}

void thread_has_waited() { // case thread_has_waited: clean
  int *cells = busy();
  std::thread([] { must(hipDeviceSynchronize()); }).join();
  expect(*cells == 7);
}

void threads_with_slices() { // case threads_with_slices: clean
  int *cells = pinned();
  std::vector<std::thread> threads;
  for (int number = 0; number < 4; ++number)
    threads.emplace_back([slice = cells + 64 * number] {
      hipStream_t stream = new_stream();
      for (int round = 0; round < 10; ++round) {
        slice[round] = 0;
        must(hipStreamSynchronize((busy(slice, stream), stream)));
        expect(slice[round] == 7);
      }
    });
  for (auto &thread : threads) thread.join();
}

void reads_registered() {
  std::vector<int> &cells = *new std::vector<int>(64);
  busy(registered(cells.data(), 64));
  sink = cells[3]; // case reads_registered: race
}

void frees_registered() {
  int *cells = busy(registered(new int[1 << 20], 1 << 20));
  delete[] cells; // case frees_registered: race
  _exit(1);
}

int statics[128];

void beside_registered() { // case beside_registered: clean
  std::vector<int> before(8), cells(128), after(8);
  busy(registered(cells.data(), 128));
  busy(registered(statics, 128));
  before[7] = after[0] = cells[64] = statics[64] = 1;
  std::FILE *file = std::tmpfile();
  expect(std::fprintf(file, "text") == 4 && !std::fflush(file));
  passes_through_pipe(cells.data());
  must(hipMemcpyAsync(zeros(), after.data(), 32, hipMemcpyHostToDevice));
  busy(cells.data());
  must(hipHostUnregister(cells.data()));
  expect(cells[0] == 7 && statics[0] == 7);
}

void registered_on_stack() { // case registered_on_stack: clean
  int cells[4096] = {};
  fill<<<16, 256>>>(registered(cells, 4096), 7);
  usleep(1);
  must(hipHostUnregister(cells));
  expect(cells[4095] == 7);
}

sigjmp_buf escape;

void own_handlers() { // case own_handlers: clean
  int *cells = busy();
  auto *guard = static_cast<volatile int *>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  struct sigaction action = {}, old;
  sigfillset(&action.sa_mask);
  action.sa_handler = [](int) { siglongjmp(escape, 1); };
  expect(!sigaction(SIGSEGV, &action, &old) && old.sa_handler == SIG_DFL);
  action.sa_handler = [](int) { sink = getppid(); };
  expect(!sigaction(SIGUSR1, &action, nullptr) && !raise(SIGUSR1) && sink == getppid());
  cells[64] = 1;
  if (!sigsetjmp(escape, 1)) expect((*guard = 1, false));
  cells[65] = 1;
}

void starts_processes() { // case starts_processes: clean
  std::vector<int> cells(128, 3);
  busy(registered(cells.data(), 128));
  int status = 1;
  if (!fork()) _exit(cells[64] - 3);
  expect(wait(&status) > 0 && status == 0 && std::system("true") == 0);
  must(hipHostUnregister(cells.data()));
}

void callback_reads() { // case callback_reads: clean
  int *cells = busy();
  must(hipLaunchHostFunc(nullptr, [](void *cells) { expect(++*static_cast<int *>(cells) == 8); }, cells));
  copy<<<1, 64>>>(unwritten(), cells);
}

void callback_of_other_stream() {
  auto peek = [](void *cells) { sink = *static_cast<int *>(cells); }; // case callback_of_other_stream: race
  must(hipLaunchHostFunc(new_stream(), peek, busy(pinned(), new_stream())));
}

__global__ void dawdle() {
  for (int round = 0; round < 200000; ++round) __builtin_amdgcn_s_sleep(1);
}

// The copy has most likely not begun when the host writes.
void host_comes_first() {
  int *staging = pinned(), *device = unwritten();
  dawdle<<<1, 1>>>();
  must(hipMemcpyAsync(device, staging, 256, hipMemcpyHostToDevice));
  staging[64] = 1;
  staging[63] = 1; // case host_comes_first: race
}

void graph_in_flight() {
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  hipGraphExec_t executable;
  int *cells = pinned();
  must(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  *busy(cells, stream) = 1;
  must(hipStreamEndCapture(stream, &graph));
  must(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  must(hipGraphLaunch(executable, stream));
  sink = *cells; // case graph_in_flight: race
}

__global__ void announce(int *box, bool is_late) {
  if (!is_late) box[1] = 42;
  __threadfence_system();
  __atomic_store_n(box, 1, __ATOMIC_RELEASE);
  if (is_late) box[1] = 42;
}

void polls_flag(int *box, bool is_late) {
  announce<<<1, 1>>>(box, is_late);
  while (!*static_cast<volatile int *>(box)) usleep(10);
}

void reads_published() { // case reads_published: clean
  int *box = pinned(), *earlier = busy();
  polls_flag(box, false);
  expect(box[1] == 42 && *earlier == 7);
}

// The flag is set before any page is protected.
void polls_in_thread() { // case polls_in_thread: clean
  int *box = pinned();
  std::atomic<bool> has_returned = false;
  std::thread poller([&] {
    while (!__atomic_load_n(box, __ATOMIC_ACQUIRE)) std::this_thread::yield();
    while (!has_returned) std::this_thread::yield();
    expect(box[1] == 42);
  });
  announce<<<1, 1>>>(box, false);
  has_returned = true;
  poller.join();
}

void reads_before_polling() {
  int *box = pinned();
  announce<<<1, 1>>>(box, false);
  sink = box[1]; // case reads_before_polling: race
}

__global__ void count_blocks(int *progress) {
  atomicAdd(progress, 1);
  __threadfence_system();
}

void polls_progress() { // case polls_progress: clean
  int *progress = pinned(1);
  count_blocks<<<BLOCKS, 1>>>(progress);
  while (*static_cast<volatile int *>(progress) < BLOCKS) usleep(10);
}

void polls_std_atomic() { // case polls_std_atomic: clean
  auto *progress = reinterpret_cast<std::atomic<int> *>(pinned(1));
  count_blocks<<<BLOCKS, 1>>>(reinterpret_cast<int *>(progress));
  while (progress->load() < BLOCKS) std::this_thread::yield();
}

void polls_stream_value() { // case polls_stream_value: clean
  int *flag = pinned(1), *cells = busy();
  must(hipStreamWriteValue32(nullptr, flag, 1, 0));
  while (!*static_cast<volatile int *>(flag)) {}
  expect(*cells == 7);
}

__global__ void serve(int *box) {
  while (!*static_cast<volatile int *>(box)) {}
  box[2] = box[1] + 1;
  __threadfence_system();
  *static_cast<volatile int *>(box + 3) = 1;
}

void feeds_running_kernel() { // case feeds_running_kernel: clean
  int *box = pinned();
  serve<<<1, 1>>>(box);
  box[1] = 41;
  __atomic_store_n(box, 1, __ATOMIC_RELEASE);
  while (!__atomic_load_n(box + 3, __ATOMIC_ACQUIRE)) {}
  expect(box[2] == 42);
}

__global__ void tally(int *sum) { atomicAdd(sum, 1); } // case unset_managed_sum: uninitialized

void unset_managed_sum() {
  int *sum;
  must(hipMallocManaged(&sum, 4));
  tally<<<1, 64>>>(sum);
}

__global__ void gather(int *to, const int *from) { // case pinned_is_set: clean
  to[global_id()] = from[global_id()];             // case pinned_is_half_set: uninitialized
}

// The host and a kernel each set a part.
void sets_pinned(int count) {
  int *cells;
  must(hipHostMalloc(&cells, 4 * COUNT * 4));
  fill<<<BLOCKS, THREADS>>>(cells, 1);
  for (int at = COUNT; at < count; ++at) cells[at] = 0;
  gather<<<4 * BLOCKS, THREADS>>>(unwritten(4 * COUNT), cells);
}

void list_cases() {
#define PLAIN(name) CASE(name, name())
  PLAIN(reads_result);
  PLAIN(reads_managed_sum);
  PLAIN(loops_to_count);
  PLAIN(reads_variable);
  PLAIN(variable_is_no_leak);
  PLAIN(sums_result);
  PLAIN(tests_convergence);
  PLAIN(refills_source);
  PLAIN(shares_input);
  PLAIN(waits_for_other_stream);
  PLAIN(waits_for_early_event);
  PLAIN(queries_until_done);
  PLAIN(uses_other_bytes);
  PLAIN(overlaps_by_a_byte);
  PLAIN(clears_with_libc);
  PLAIN(prints_string);
  PLAIN(saves_to_file);
  PLAIN(system_calls);
  PLAIN(system_calls_in_thread);
  PLAIN(reads_in_thread);
  PLAIN(thread_has_waited);
  PLAIN(threads_with_slices);
  PLAIN(reads_registered);
  PLAIN(frees_registered);
  PLAIN(beside_registered);
  PLAIN(registered_on_stack);
  PLAIN(own_handlers);
  PLAIN(starts_processes);
  PLAIN(callback_reads);
  PLAIN(callback_of_other_stream);
  PLAIN(host_comes_first);
  PLAIN(graph_in_flight);
  PLAIN(reads_published);
  PLAIN(polls_in_thread);
  PLAIN(reads_before_polling);
  PLAIN(polls_progress);
  PLAIN(polls_std_atomic);
  PLAIN(polls_stream_value);
  PLAIN(feeds_running_kernel);
  PLAIN(unset_managed_sum);
  CASE(pinned_is_set, sets_pinned(4 * COUNT));
  CASE(pinned_is_half_set, sets_pinned(2 * COUNT));
}
