// The host's own loads and stores in memory that it shares with the GPU. See cases.h.
#include "cases.h"

#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>
#include <vector>

__global__ void fill(int *to, int value) { to[global_id()] = value; } // case freed_registered: use-after-free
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

// These loops test one word over and over, but as a result and not as a flag.
void converges() {
  int *cells = pinned();
  do fill<<<1, 64>>>(cells, 7);
  while (cells[0] != 7); // case converges: race
}

void samples() {
  int *cells = pinned();
  for (;;) {
    fill<<<1, 64>>>(cells, 7);
    sink = cells[0]; // case samples: race
    if (hipDeviceSynchronize() == hipSuccess) break;
  }
}

void frees_registered(bool is_used) {
  int *cells = registered(static_cast<int *>(calloc(COUNT, 4)), COUNT);
  free(cells);
  fill<<<1, 64>>>(is_used ? cells : zeros(), 7);
  must(hipDeviceSynchronize()), must(hipHostUnregister(cells));
}

void callback_fills_input() {
  int *cells = pinned();
  auto set = [](void *cells) { *static_cast<int *>(cells) = 1; }; // case callback_fills_input: race
  must(hipLaunchHostFunc(new_stream(), set, cells));
  copy<<<1, 64, 0, new_stream()>>>(unwritten(), cells);
}

void callbacks_in_rounds() {
  int *cells[] = {pinned(), pinned(), pinned()};
  hipStream_t streams[] = {new_stream(), new_stream(), new_stream()};
  auto add = [](void *cells) { ++*static_cast<int *>(cells); }; // case callbacks_in_rounds: race
  for (int turn = 0; turn < 15; ++turn) {
    must(hipLaunchHostFunc(streams[turn % 3], add, cells[turn % 3]));
    fill<<<1, 64, 0, streams[(turn + 1) % 3]>>>(cells[turn % 3], 7);
  }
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
  sink = box[1]; // case reads_before_polling: race // case after_a_callback: race // case behind_a_callback: race
}

void takes_flag() { // case takes_flag: clean
  int *box = pinned();
  announce<<<1, 1>>>(box, false);
  while (!__atomic_exchange_n(box, 0, __ATOMIC_ACQ_REL)) {}
  expect(box[1] == 42);
}

void polls_copied_flag() { // case polls_copied_flag: clean
  int *results = pinned(), *flag = pinned(1), *device = unwritten();
  fill<<<1, 64>>>(device, 7);
  must(hipMemcpyAsync(results, device, 256, hipMemcpyDeviceToHost)), must(hipMemcpyAsync(flag, device, 4, hipMemcpyDeviceToHost));
  while (!*static_cast<volatile int *>(flag)) usleep(10);
  expect(results[63] == 7);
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

__global__ void sum_up(int *to, const int *from) { *to = from[0] + from[1]; } // case one_word_unset: uninitialized

// The page has been touched, and hundreds of buffers are live.
void one_word_unset() {
  for (int count = 0; count < 300; ++count) pinned(1);
  int *cells;
  must(hipMallocManaged(&cells, 64));
  cells[0] = 0;
  sum_up<<<1, 1>>>(unwritten(), cells);
}

__global__ void staged(int *to, const int *from) { // case stages_all: clean
  to[threadIdx.x] = from[threadIdx.x];             // case stages_too_little: uninitialized
}

void stages(int count) {
  int *staging, *device = unwritten();
  must(hipHostMalloc(&staging, 256));
  std::memset(staging, 0, count * 4);
  must(hipMemcpy(device, staging, 256, hipMemcpyHostToDevice));
  staged<<<1, 64>>>(unwritten(), device);
}

int *in_shared_mapping() {
  return registered(static_cast<int *>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)), 2048);
}

void reads_shared_mapping() { sink = busy(in_shared_mapping())[1]; } // case reads_shared_mapping: race

void waits_for_shared_mapping() { // case waits_for_shared_mapping: clean
  int *cells = busy(in_shared_mapping());
  fill<<<1, 64>>>(cells, 8);
  cells[64] = 1;
  must(hipHostUnregister(cells));
  expect(cells[0] == 8 && cells[64] == 1);
}

void writes_stack_buffer() {
  int cells[128] = {};
  copy<<<1, 64>>>(unwritten(), registered(cells, 128));
  static_cast<volatile int *>(cells)[63] = 1; // case writes_stack_buffer: race
  must(hipHostUnregister(cells));
}

void writes_beside_stack_buffer() { // case writes_beside_stack_buffer: clean
  int cells[128] = {};
  copy<<<1, 64>>>(unwritten(), registered(cells, 128));
  static_cast<volatile int *>(cells)[64] = 1;
  must(hipHostUnregister(cells));
}

// The thread is older than the buffer, and makes no HIP call.
void older_thread_reads() { // case older_thread_reads: clean
  int ends[2];
  std::atomic<int *> cells = nullptr;
  std::atomic<bool> has_begun = false;
  expect(!pipe(ends));
  std::thread worker([&] {
    pollfd input = {ends[0], POLLIN};
    has_begun = true;
    expect(poll(&input, 1, -1) == 1 && read(ends[0], cells + 64, 4) == 4);
  });
  while (!has_begun) std::this_thread::yield();
  cells = busy();
  expect(write(ends[1], "four", 4) == 4);
  worker.join();
}

void idle_thread_polls_nothing() {
  std::atomic<bool> has_begun = false;
  int *box = pinned();
  std::thread([&] { has_begun = true, pause(); }).detach();
  while (!has_begun) std::this_thread::yield();
  announce<<<1, 1>>>(box, false);
  sink = box[1]; // case idle_thread_polls_nothing: race
}

__global__ void announce_and_stay(int *box) {
  box[1] = 42;
  __threadfence_system();
  __atomic_store_n(box, 1, __ATOMIC_RELEASE);
  while (!*static_cast<volatile int *>(box + 2)) {}
}

void reads_beside_kernel() {
  int *box = pinned();
  announce_and_stay<<<1, 1>>>(box);
  sink = box[1]; // case reads_beside_kernel: race
  __atomic_store_n(box + 2, 1, __ATOMIC_RELEASE);
}

__global__ void awaited(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; } // case value_of_bystander: race

// One stream waits for another's value, and then reads what that or a third has written.
void waits_for_value(bool is_bystanders) { // case value_of_writer: clean
  int *flag = pinned(1), *cells = zeros();
  hipStream_t waiter = new_stream(), setter = new_stream();
  must(hipStreamWaitValue32(waiter, flag, 1, hipStreamWaitValueEq, ~0u));
  awaited<<<1, 64, 0, waiter>>>(unwritten(), cells);
  busy(cells, is_bystanders ? new_stream() : setter);
  must(hipStreamWriteValue32(setter, flag, 1, 0));
}

__global__ void after_flag(int *box) { box[2] = box[1]; } // case value_too_soon: race

void waits_for_kernels_flag(bool is_late) { // case value_published: clean
  int *box = pinned();
  hipStream_t waiter = new_stream();
  must(hipStreamWaitValue32(waiter, box, 1, hipStreamWaitValueEq, ~0u));
  after_flag<<<1, 1, 0, waiter>>>(box);
  announce<<<1, 1, 0, new_stream()>>>(box, is_late);
}

// Two addresses of the same device memory.
std::pair<int *, int *> mapped_twice() {
  hipMemAllocationProp properties = {};
  properties.type = hipMemAllocationTypePinned;
  properties.location.type = hipMemLocationTypeDevice;
  hipMemAccessDesc access = {properties.location, hipMemAccessFlagsProtReadWrite};
  hipMemGenericAllocationHandle_t handle;
  size_t size;
  void *places[2];
  must(hipMemGetAllocationGranularity(&size, &properties, hipMemAllocationGranularityMinimum));
  must(hipMemCreate(&handle, size, &properties, 0));
  for (void *&place : places) {
    must(hipMemAddressReserve(&place, size, 0, nullptr, 0));
    must(hipMemMap(place, size, 0, handle, 0));
    must(hipMemSetAccess(place, size, &access, 1));
  }
  return {static_cast<int *>(places[0]), static_cast<int *>(places[1])};
}

__global__ void by_alias(int *to, const int *from) { // case alias_in_order: clean
  to[threadIdx.x] = from[threadIdx.x]; // case alias_unwritten: uninitialized // case alias_races: race
}

void reads_by_alias(int offset, hipStream_t stream) {
  auto [first, second] = mapped_twice();
  busy(first);
  by_alias<<<1, 64, 0, stream>>>(unwritten(), second + offset);
}

__global__ void of_exported(int *to, const int *from) { *to = from[64]; } // case exported_unwritten: uninitialized

void exported_unwritten() {
  hipIpcMemHandle_t handle;
  int *cells = busy(unwritten());
  must(hipDeviceSynchronize());
  must(hipIpcGetMemHandle(&handle, cells));
  copy<<<1, 64>>>(unwritten(), cells);
  of_exported<<<1, 1>>>(unwritten(), cells);
}

void drops_answer() {
  int *cells = busy();
  (void)hipStreamQuery(nullptr);
  sink = *cells; // case drops_answer: race
}

void times_without_waiting() {
  hipEvent_t start, stop;
  float time;
  must(hipEventCreate(&start)), must(hipEventCreate(&stop)), must(hipEventRecord(start));
  int *cells = busy();
  must(hipEventRecord(stop));
  (void)hipEventElapsedTime(&time, start, stop);
  sink = *cells; // case times_without_waiting: race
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
  PLAIN(converges);
  PLAIN(samples);
  CASE(freed_registered, frees_registered(true));
  CASE(unregistered_late, frees_registered(false)); // case unregistered_late: clean
  PLAIN(callback_fills_input);
  PLAIN(callbacks_in_rounds);
  PLAIN(host_comes_first);
  PLAIN(graph_in_flight);
  PLAIN(reads_published);
  PLAIN(polls_in_thread);
  PLAIN(reads_before_polling);
  CASE(after_a_callback, must(hipLaunchHostFunc(nullptr, [](void *) {}, nullptr)); must(hipDeviceSynchronize());
       reads_before_polling());
  CASE(behind_a_callback, busy(); std::promise<void> done;
       must(hipLaunchHostFunc(nullptr, [](void *done) { static_cast<std::promise<void> *>(done)->set_value(); }, &done));
       done.get_future().wait(), reads_before_polling());
  CASE(polls_behind_callback, int *box = pinned(); must(hipLaunchHostFunc(nullptr, [](void *) {}, nullptr)); // case polls_behind_callback: clean
       polls_flag(box, false), expect(box[1] == 42));
  PLAIN(takes_flag);
  PLAIN(polls_copied_flag);
  PLAIN(polls_progress);
  PLAIN(polls_std_atomic);
  PLAIN(polls_stream_value);
  PLAIN(feeds_running_kernel);
  PLAIN(unset_managed_sum);
  PLAIN(one_word_unset);
  CASE(stages_all, stages(64));
  CASE(stages_too_little, stages(63));
  PLAIN(reads_shared_mapping);
  PLAIN(waits_for_shared_mapping);
  PLAIN(writes_stack_buffer);
  PLAIN(writes_beside_stack_buffer);
  PLAIN(older_thread_reads);
  PLAIN(idle_thread_polls_nothing);
  PLAIN(reads_beside_kernel);
  CASE(value_of_writer, waits_for_value(false));
  CASE(value_of_bystander, waits_for_value(true));
  CASE(value_published, waits_for_kernels_flag(false));
  CASE(value_too_soon, waits_for_kernels_flag(true));
  CASE(alias_in_order, reads_by_alias(0, nullptr));
  CASE(alias_unwritten, reads_by_alias(1, nullptr));
  CASE(alias_races, reads_by_alias(0, new_stream()));
  PLAIN(exported_unwritten);
  CASE(pinned_is_set, sets_pinned(4 * COUNT));
  CASE(pinned_is_half_set, sets_pinned(2 * COUNT));
  PLAIN(drops_answer);
  PLAIN(times_without_waiting);
}
