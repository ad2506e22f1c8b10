// Threads and processes that count on a wait which is another's, and memory that can't be protected. See cases.h.
#include "cases.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <numeric>
#include <thread>

__global__ void fill(int *to, int value) { to[threadIdx.x] = value; } // case fetches_too_early: race
__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; } // case other_threads_stream: race

volatile int sink;

void expect(bool holds, int line = __builtin_LINE()) { must(holds ? hipSuccess : hipErrorUnknown, line); }

int *pinned() {
  int *memory;
  must(hipHostMalloc(&memory, 4096));
  return static_cast<int *>(std::memset(memory, 0, 4096));
}

// The producer tells the consumer before it waits, or after. The consumer is slow to come.
template <class Wait, class Use> void hands_over(bool is_early, int *cells, Wait wait, Use use) {
  std::promise<void> told;
  hipStream_t stream = new_stream();
  std::thread consumer([&] { told.get_future().wait(), usleep(50000), use(cells); });
  fill<<<1, 64, 0, stream>>>(cells, 7);
  if (is_early) told.set_value();
  wait(stream);
  if (!is_early) told.set_value();
  consumer.join();
}

void synchronizes(hipStream_t stream) { must(hipStreamSynchronize(stream)); }
void queries(hipStream_t stream) { while (hipStreamQuery(stream) == hipErrorNotReady) {} }
void computes(int *cells) { fill<<<1, 64>>>(cells, 7), synchronizes(nullptr); }
void reads(int *cells) { sink = cells[9]; } // case unjoined_output: race // case unawaited_output: race // case other_threads_wait: race // case other_threads_query: race
void launches(int *cells) { copy<<<1, 64, 0, new_stream()>>>(unwritten(), cells); }

void spins_for_flag() { // case spins_for_flag: clean
  int *cells = pinned();
  std::atomic<int> round = 0;
  std::thread consumer([&] {
    for (int next = 1; next <= 20; ++next) {
      while (round.load(std::memory_order_acquire) < next) std::this_thread::yield();
      expect(cells[next] == next);
    }
  });
  for (int next = 1; next <= 20; ++next) {
    fill<<<1, 1>>>(cells + next, next);
    must(hipDeviceSynchronize());
    round.store(next, std::memory_order_release);
  }
  consumer.join();
}

void counts_on_callback() {
  int *cells = pinned();
  fill<<<1, 64>>>(cells, 7);
  must(hipLaunchHostFunc(nullptr, [](void *) {}, nullptr));
  sink = *cells; // case counts_on_callback: race
}

void waits_for_callback() { // case waits_for_callback: clean
  int *cells = pinned();
  std::promise<void> done;
  fill<<<1, 64>>>(cells, 7);
  must(hipLaunchHostFunc(nullptr, [](void *done) { static_cast<std::promise<void> *>(done)->set_value(); }, &done));
  done.get_future().wait();
  expect(*cells == 7);
}

// The main thread forgets to wait for the one that it hands work to.
template <class Theirs, class Ours> void beside(Theirs theirs, Ours ours, bool is_joined) {
  int *cells = pinned();
  std::thread worker(theirs, cells);
  if (is_joined) worker.join();
  ours(cells);
  if (!is_joined) worker.join();
}

// The same with a thread that is there already.
template <class Theirs, class Ours> void beside_pool(Theirs theirs, Ours ours, bool is_joined) {
  std::promise<int *> given;
  std::thread worker([&] { theirs(given.get_future().get()); });
  int *cells = pinned();
  computes(cells);
  given.set_value(cells);
  if (is_joined) worker.join();
  ours(cells);
  if (!is_joined) worker.join();
}

void prepares(int *cells) { std::iota(cells, cells + 64, 0); } // case unjoined_input: race // case unawaited_input: race
void loads(int *cells) { sink = read(open("/dev/zero", O_RDONLY), cells, 256); } // case unjoined_file: race
void slowly_computes(int *cells) { zeros(), usleep(20000), computes(cells); }

void fetches_too_early() {
  int *cells = zeros(), result;
  hipStream_t stream = new_stream();
  std::thread worker([=] { usleep(20000), fill<<<1, 64, 0, stream>>>(cells, 7), synchronizes(stream); });
  must(hipMemcpy(&result, cells, 4, hipMemcpyDeviceToHost));
  worker.join();
}

// An idle thread waits on the page of a registered buffer.
void beside_idle_thread(bool waits) {
  struct alignas(4096) Pool {
    std::mutex mutex;
    std::condition_variable has_news;
    bool is_done;
    int cells[64];
  } *pool = new Pool();
  must(hipHostRegister(pool->cells, sizeof pool->cells, 0));
  fill<<<1, 64>>>(pool->cells, 7);
  std::thread worker([=] {
    std::unique_lock lock(pool->mutex);
    expect(pool->has_news.wait_for(lock, std::chrono::milliseconds(1)) == std::cv_status::timeout || !pool->is_done);
    pool->has_news.wait(lock, [=] { return pool->is_done; });
  });
  usleep(50000);
  if (waits) synchronizes(nullptr);
  sink = pool->cells[3]; // case beside_idle_thread: race
  std::scoped_lock(pool->mutex), pool->is_done = true;
  pool->has_news.notify_one();
  worker.join();
}

// A thread waits for input to one buffer, and that hides nothing in another.
void beside_reading_thread() {
  int ends[2], *cells = pinned(), *input = pinned();
  expect(!pipe(ends));
  std::thread worker([=] { expect(read(ends[0], input, 4) == 4); });
  usleep(50000);
  fill<<<1, 64>>>(cells, 7);
  sink = *cells; // case beside_reading_thread: race
  expect(write(ends[1], "four", 4) == 4);
  worker.join();
}

void forks_after_handoff() { // case forks_after_handoff: clean
  int *cells = new int[4096]() + 2048, status;
  must(hipHostRegister(cells - 2048, 4 * 4096, 0));
  computes(cells);
  std::thread([] {}).join();
  if (!fork()) _exit(*cells);
  expect(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

// The thread is older than the buffer, blocks every signal, and makes no HIP call.
template <class Use> void in_deaf_thread(Use use) {
  std::promise<void> is_deaf;
  std::promise<int *> given;
  std::thread worker([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    is_deaf.set_value();
    use(given.get_future().get());
  });
  is_deaf.get_future().wait();
  int *cells = new int[4096]() + 2048;
  must(hipHostRegister(cells, 512, 0));
  fill<<<1, 64>>>(cells, 7);
  given.set_value(cells);
  worker.join();
  expect(!setuid(getuid()));
}

void peeks(int *cells) { sink = *cells; } // case deaf_thread_reads: race

void pipes(int *cells) { // case deaf_thread_calls: clean
  int ends[2];
  expect(!pipe(ends) && write(ends[1], "four", 4) == 4 && read(ends[0], cells + 64, 4) == 4);
}

template <class Use> void on_stack(Use use) {
  int cells[128] = {};
  must(hipHostRegister(cells, sizeof cells, 0));
  fill<<<1, 64>>>(cells, 7);
  use(cells);
  must(hipHostUnregister(cells));
  expect(cells[63] == 7);
}

void reads_last(int *cells) { sink = cells[63]; } // case stack_is_read: race
void reads_in_thread(int *cells) { std::thread([=] { sink = cells[1]; }).join(); } // case stack_in_thread: race
void sends(int *cells) { sink = write(fileno(std::tmpfile()), cells, 8); } // case stack_is_sent: race

void works_beside(int *cells) { // case stack_is_left_alone: clean
  int *other = pinned();
  fill<<<1, 64>>>(other, 1);
  std::iota(cells + 64, cells + 128, other[64]);
  pipes(cells);
  std::printf("%d\n", cells[127]);
}

// As on Linux before 5.11, no system call can be intercepted.
void without_interception() {
  sock_filter program[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  sock_fprog filter = {4, program};
  int *cells = (zeros(), new int[128]());
  expect(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
  must(hipHostRegister(cells, 512, 0));
  fill<<<1, 64>>>(cells, 7);
}

// One side of two processes that share a buffer and two events. They take turns by a socket.
struct Rank {
  int socket, *cells;
  hipEvent_t event, second;

  void tell() { expect(write(socket, "", 1) == 1); }
  void listen() { expect(read(socket, const_cast<int *>(&sink), 1) == 1); }
};

template <class Owner, class Guest> void ranks(Owner owner, Guest guest) {
  struct {
    hipIpcMemHandle_t memory;
    hipIpcEventHandle_t event, second;
  } handles;
  int ends[2], status;
  expect(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  if (!fork()) {
    Rank rank = {ends[1]};
    expect(read(rank.socket, &handles, sizeof handles) == sizeof handles);
    must(hipIpcOpenMemHandle(reinterpret_cast<void **>(&rank.cells), handles.memory, hipIpcMemLazyEnablePeerAccess));
    must(hipIpcOpenEventHandle(&rank.event, handles.event));
    must(hipIpcOpenEventHandle(&rank.second, handles.second));
    rank.tell();
    guest(rank);
    must(hipDeviceSynchronize());
    std::exit(0);
  }
  Rank rank = {ends[0], zeros()};
  must(hipEventCreateWithFlags(&rank.event, hipEventInterprocess | hipEventDisableTiming));
  must(hipEventCreateWithFlags(&rank.second, hipEventInterprocess | hipEventDisableTiming));
  must(hipIpcGetEventHandle(&handles.second, rank.second));
  must(hipIpcGetMemHandle(&handles.memory, rank.cells));
  must(hipIpcGetEventHandle(&handles.event, rank.event));
  expect(write(rank.socket, &handles, sizeof handles) == sizeof handles);
  rank.listen();
  owner(rank);
  must(hipDeviceSynchronize());
  expect(wait(&status) > 0 && WIFEXITED(status));
}

__global__ void produce(int *to) { to[threadIdx.x] = 7; } // case rank_waits_late: race // case rank_ignores_event: race // case rank_records_early: race // case rank_copies_early: race // case rank_wrong_flag: race // case rank_distant_flag: race // case rank_other_kernel: race // case rank_wrong_event: race
__global__ void consume(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; } // case rank_waits_late: race // case rank_ignores_event: race // case rank_records_early: race // case rank_wrong_flag: race // case rank_distant_flag: race // case rank_other_kernel: race // case rank_wrong_event: race

void waits_late(Rank rank) { produce<<<1, 64>>>(rank.cells), rank.tell(); }
void waits_first(Rank rank) { produce<<<1, 64>>>(rank.cells), must(hipDeviceSynchronize()), rank.tell(); } // case rank_waits_first: clean
void records(Rank rank) { produce<<<1, 64>>>(rank.cells), must(hipEventRecord(rank.event)), rank.tell(); } // case rank_follows_event: clean
void records_early(Rank rank) { must(hipEventRecord(rank.event)), waits_late(rank); } // case rank_waits_for_event: clean

void consumes(Rank rank) { rank.listen(), consume<<<1, 64>>>(unwritten(), rank.cells); }
void takes_other_half(Rank rank) { rank.listen(), produce<<<1, 64>>>(rank.cells + 64); } // case ranks_with_halves: clean

void copies(Rank rank) {
  int cells[64];
  rank.listen();
  must(hipMemcpy(cells, rank.cells, sizeof cells, hipMemcpyDeviceToHost)); // case rank_copies_early: race
}

template <bool on_host> void follows_event(Rank rank) {
  new_stream();
  rank.listen();
  must(on_host ? hipEventSynchronize(rank.event) : hipStreamWaitEvent(nullptr, rank.event));
  consume<<<1, 64>>>(unwritten(), rank.cells);
}

// It goes on until the other side has answered.
__global__ void signal_and_stay(int *flags) {
  __hip_atomic_store(flags, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  while (!__hip_atomic_load(flags + 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM)) {}
}

__global__ void await(volatile int *flag) { while (!*flag) {} }

void signals(Rank rank) { produce<<<1, 64>>>(rank.cells), signal_and_stay<<<1, 1>>>(rank.cells + 64); }

void polls(Rank rank) { // case ranks_with_flags: clean
  await<<<1, 1>>>(rank.cells + 64);
  consume<<<1, 64>>>(unwritten(), rank.cells);
  must(hipMemsetAsync(rank.cells + 65, 1, 4));
}

// The first event and the first flag come before the work, and the second of each after it.
void signals_twice(Rank rank) {
  must(hipEventRecord(rank.event)), must(hipStreamWriteValue32(nullptr, rank.cells + 64, 1, 0));
  produce<<<1, 64>>>(rank.cells);
  must(hipEventRecord(rank.second)), must(hipStreamWriteValue32(nullptr, rank.cells + 65, 1, 0));
  rank.tell();
}

// Only the first flag comes before the work.
void signals_many(Rank rank) {
  must(hipStreamWriteValue32(nullptr, rank.cells + 64, 1, 0));
  produce<<<1, 64>>>(rank.cells);
  for (int flag = 65; flag < 200; ++flag) must(hipStreamWriteValue32(nullptr, rank.cells + flag, 1, 0));
  rank.tell();
}

// The flag that is polled comes before the work, and the kernel that follows it sets another.
void signals_early(Rank rank) {
  must(hipStreamWriteValue32(nullptr, rank.cells + 70, 1, 0));
  signals(rank), rank.tell();
}

template <int flag> void awaits_flag(Rank rank) { // case rank_right_flag: clean
  rank.listen();
  await<<<1, 1>>>(rank.cells + flag);
  consume<<<1, 64>>>(unwritten(), rank.cells);
}

void outlives_kernel(Rank rank) {
  usleep(300000);
  awaits_flag<70>(rank);
  must(hipMemsetAsync(rank.cells + 65, 1, 4));
}

void follows_second(Rank rank) { rank.event = rank.second, follows_event<false>(rank); } // case rank_right_event: clean

void list_cases() {
  CASE(other_threads_wait, hands_over(true, pinned(), synchronizes, reads));
  CASE(other_threads_query, hands_over(true, pinned(), queries, reads));
  CASE(other_threads_stream, hands_over(true, zeros(), synchronizes, launches));
  CASE(told_after_wait, hands_over(false, pinned(), synchronizes, reads));   // case told_after_wait: clean
  CASE(told_after_query, hands_over(false, zeros(), queries, launches));     // case told_after_query: clean
  CASE(spins_for_flag, spins_for_flag());
  CASE(counts_on_callback, counts_on_callback());
  CASE(waits_for_callback, waits_for_callback());
  CASE(unjoined_input, beside(prepares, slowly_computes, false));
  CASE(unjoined_file, beside(loads, slowly_computes, false));
  CASE(unjoined_output, beside(slowly_computes, reads, false));
  CASE(unawaited_input, beside_pool(prepares, slowly_computes, false));
  CASE(unawaited_output, beside_pool(slowly_computes, reads, false));
  CASE(joined, beside(prepares, computes, true), beside(computes, reads, true), beside_pool(loads, computes, true)); // case joined: clean
  CASE(fetches_too_early, fetches_too_early());
  CASE(beside_idle_thread, beside_idle_thread(false));
  CASE(idle_thread_is_woken, beside_idle_thread(true)); // case idle_thread_is_woken: clean
  CASE(beside_reading_thread, beside_reading_thread());
  CASE(forks_after_handoff, forks_after_handoff());
  CASE(deaf_thread_reads, in_deaf_thread(peeks));
  CASE(deaf_thread_calls, in_deaf_thread(pipes));
  CASE(stack_is_read, on_stack(reads_last));
  CASE(stack_in_thread, on_stack(reads_in_thread));
  CASE(stack_is_sent, on_stack(sends));
  CASE(stack_is_left_alone, on_stack(works_beside));
  CASE(stack_and_child, on_stack([](int *) { expect(!std::system("true")); }));
  CASE(without_interception, without_interception());
  CASE(rank_waits_late, ranks(waits_late, consumes));
  CASE(rank_waits_first, ranks(waits_first, consumes));
  CASE(rank_copies_early, ranks(waits_late, copies));
  CASE(ranks_with_halves, ranks(waits_late, takes_other_half));
  CASE(rank_ignores_event, ranks(records, consumes));
  CASE(rank_follows_event, ranks(records, follows_event<false>));
  CASE(rank_waits_for_event, ranks(records, follows_event<true>));
  CASE(rank_records_early, ranks(records_early, follows_event<false>));
  CASE(rank_wrong_flag, ranks(signals_twice, awaits_flag<64>));
  CASE(rank_right_flag, ranks(signals_twice, awaits_flag<65>));
  CASE(rank_distant_flag, ranks(signals_many, awaits_flag<64>));
  CASE(rank_last_flag, ranks(signals_many, awaits_flag<199>)); // case rank_last_flag: clean
  CASE(rank_other_kernel, ranks(signals_early, outlives_kernel));
  CASE(rank_wrong_event, ranks(signals_twice, follows_event<false>));
  CASE(rank_right_event, ranks(signals_twice, follows_second));
  CASE(ranks_with_flags, ranks(signals, polls));
}
