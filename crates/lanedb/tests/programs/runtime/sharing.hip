// Memory that is mapped, lent or shared with another process, and the calls that wait for a value.
// With an argument, a kernel makes mistakes.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "expect.h"

__global__ void count_up(int *cells) { cells[blockIdx.x * blockDim.x + threadIdx.x] += threadIdx.x; }  // @count

const size_t PAGE = 4096;
const hipMemAllocationProp PROPERTIES{hipMemAllocationTypePinned, hipMemHandleTypePosixFileDescriptor,
                                      {hipMemLocationTypeDevice, 0}};

hipMemGenericAllocationHandle_t create() {
  hipMemGenericAllocationHandle_t handle;
  must(hipMemCreate(&handle, PAGE, &PROPERTIES, 0));
  return handle;
}

int *reserve(size_t size) {
  void *address;
  must(hipMemAddressReserve(&address, size, 0, nullptr, 0));
  return (int *)address;
}

void map(int *at, hipMemGenericAllocationHandle_t handle, hipMemAccessFlags flags = hipMemAccessFlagsProtReadWrite) {
  hipMemAccessDesc access{PROPERTIES.location, flags};
  must(hipMemMap(at, PAGE, 0, handle, 0));
  must(hipMemSetAccess(at, PAGE, &access, 1));  // @access
}

void virtual_memory() {
  size_t before, after;
  must(hipMemGetInfo(&before, nullptr));
  auto first = create(), second = create();
  int *old = reserve(2 * PAGE), *grown = reserve(3 * PAGE);
  map(old, first), map(old + 1024, second);
  must(hipMemset(old, 0, 2 * PAGE));
  count_up<<<2, 1024>>>(old);
  must(hipMemUnmap(old, 2 * PAGE));
  map(grown, second), map(grown + 1024, first), map(grown + 2048, first);
  must(hipMemRelease(first)), must(hipMemRelease(second));
  count_up<<<1, 8>>>(grown + 2048);
  int across[8];
  must(hipMemcpy(across, grown + 1020, sizeof across, hipMemcpyDeviceToHost));
  expect(across[3] == 1023 && across[7] == 6);
  must(hipMemGetInfo(&after, nullptr));
  expect(before - after >= 2 * PAGE);
  must(hipMemUnmap(grown, 3 * PAGE));
  must(hipMemAddressFree(old, 2 * PAGE)), must(hipMemAddressFree(grown, 3 * PAGE));
}

void values() {
  hipStream_t waiting, signalling;
  must(hipStreamCreateWithFlags(&waiting, hipStreamNonBlocking));
  must(hipStreamCreateWithFlags(&signalling, hipStreamNonBlocking));
  int *cell = zeroed<int>(), *flag = zeroed<int>();
  must(hipDeviceSynchronize());
  must(hipStreamWaitValue32(waiting, flag, 2, hipStreamWaitValueGte));
  append<<<1, 1, 0, waiting>>>(cell, 2);
  must(hipStreamWriteValue32(signalling, flag, 1, 0));
  append<<<1, 1, 0, signalling>>>(cell, 1);
  must(hipStreamSynchronize(signalling));
  gives(hipErrorNotReady, hipStreamQuery(waiting));
  store<<<1, 1, 0, signalling>>>(flag, 2);
  must(hipStreamSynchronize(waiting));
  expect(fetch(cell) == 12);
  must(hipFree(cell)), must(hipFree(flag));
}

__global__ void tally(int *count, int *started) {
  __hip_atomic_store(started, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
  for (int i = 0; i < 20000; i++) atomicAdd_system(count, 1);
}

// The buffer starts and ends within a page, and a child gets a copy of it.
void registered() {
  std::vector<int> cells(4096, 1);
  must(hipHostRegister(cells.data(), 4 * cells.size(), 0));
  count_up<<<4, 1024>>>(cells.data());
  must(hipDeviceSynchronize());
  expect(cells[1] == 2 && cells[2050] == 3 && cells[4095] == 1024);
  int status;
  if (fork() == 0) _exit(cells[2050]++);
  expect(wait(&status) > 0 && WEXITSTATUS(status) == 3 && cells[2050] == 3);
  must(hipHostUnregister(cells.data()));
  expect(cells[2050] == 3);
}

void atomics() {
  int *page = (int *)mmap(nullptr, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), own = 0;
  must(hipHostRegister(page, PAGE, 0));
  tally<<<1, 1>>>(page, page + 1);
  while (!__atomic_load_n(page + 1, __ATOMIC_RELAXED)) sched_yield();
  for (; __atomic_fetch_add(page, 1, __ATOMIC_RELAXED) - own++ < 20000;) {}
  must(hipHostUnregister(page));
  expect(*page == own + 20000);
}

// A thread that writes to a buffer while it is being registered loses nothing.
void threads() {
  std::vector<int> cells(1 << 18);
  std::atomic<bool> is_done{false};
  int passes = 0;
  std::thread writer([&] {
    for (; !is_done; passes++)
      for (size_t at = 0; at < cells.size(); at += 512) ++*(volatile int *)&cells[at];
  });
  for (int round = 0; round < 20; round++) {
    must(hipHostRegister(cells.data(), 4 * cells.size(), 0));
    must(hipHostUnregister(cells.data()));
  }
  // Only this call lets pages be moved beside another thread.
  if (syscall(SYS_userfaultfd, 1) >= 0) atomics();
  is_done = true;
  writer.join();
  for (size_t at = 0; at < cells.size(); at += 512) expect(cells[at] == passes);
}

struct Handles {
  hipIpcMemHandle_t memory;
  hipIpcEventHandle_t event;
};

// The child's stream waits for a record that the parent's has yet to reach.
void processes() {
  int down[2], up[2], status;
  Handles handles;
  expect(!pipe(down) && !pipe(up));
  hipEvent_t event;
  int *cell;
  std::fflush(stdout);
  if (fork() == 0) {
    expect(read(down[0], &handles, sizeof handles) == sizeof handles);
    must(hipIpcOpenMemHandle((void **)&cell, handles.memory, hipIpcMemLazyEnablePeerAccess));
    must(hipIpcOpenEventHandle(&event, handles.event));
    must(hipStreamWaitEvent(nullptr, event));
    append<<<1, 1>>>(cell, 3);
    gives(hipErrorNotReady, hipEventQuery(event));
    expect(write(up[1], "", 1) == 1);
    must(hipIpcCloseMemHandle(cell));
    std::exit(0);
  }
  int *cells = zeroed<int>(100), *flag = zeroed<int>();
  store<<<1, 1>>>(cell = cells + 7, 1);
  must(hipEventCreateWithFlags(&event, hipEventDisableTiming | hipEventInterprocess));
  must(hipIpcGetMemHandle(&handles.memory, cell));
  must(hipIpcGetEventHandle(&handles.event, event));
  gives(hipErrorInvalidContext, hipIpcOpenMemHandle((void **)&flag, handles.memory, 1));
  hipStream_t other;
  must(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
  must(hipDeviceSynchronize());
  must(hipStreamWaitValue32(nullptr, flag, 1, hipStreamWaitValueEq));
  append<<<1, 1>>>(cell, 2);
  must(hipEventRecord(event));
  expect(write(down[1], &handles, sizeof handles) == sizeof handles && read(up[0], &status, 1) == 1);
  must(hipStreamWriteValue32(other, flag, 1, 0));
  expect(wait(&status) > 0 && status == 0 && fetch(cell) == 123);
  must(hipEventDestroy(event)), must(hipFree(cells)), must(hipFree(flag));
}

void mistakes() {
  int *cells = reserve(3 * PAGE);
  map(cells, create());
  count_up<<<1, 1>>>(cells);
  store<<<1, 1>>>(cells + 1024, 1);
  must(hipDeviceSynchronize());
}

int main(int count, char **words) {
  if (count > 1 && *words[1] == 'm') return mistakes(), 0;
  RUN(virtual_memory), RUN(values), RUN(processes), RUN(registered);
  if (count > 1) RUN(atomics), RUN(threads);
}
