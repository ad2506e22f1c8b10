// A tracer, through either of ROCm's interfaces for one, and the functions that ROCm refuses.
#include "expect.h"

#include <dlfcn.h>
#include <hip/hip_deprecated.h>
#include <hip/amd_detail/hip_prof_str.h>
#include <time.h>

enum { OPERATIONS = 2, CALLS = 3 };

struct Trace {
  hip_api_data_t data;
  uint64_t own[2];
  void (*enter)(uint32_t, Trace *), (*exit)(uint32_t, Trace *);
};

struct Record {
  uint32_t domain, command, kind;
  uint64_t correlation, begin, end;
  int device;
  uint64_t queue;
  union {
    size_t bytes;
    const char *kernel;
  };
};

// HIP's headers don't declare these.
template <class Result = hipError_t, class... Arguments> Result call(const char *name, Arguments... arguments) {
  return ((Result(*)(Arguments...))dlsym(RTLD_DEFAULT, name))(arguments...);
}

uint64_t now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

uint64_t start, count;

void show(uint32_t id, const hip_api_data_t *data, const char *phase) {
  printf("%s %s #%d", phase, hipApiName(id), (int)data->correlation_id);
  if (id == HIP_API_ID_hipMalloc) printf(" of %zu, %s", data->args.hipMalloc.size, *data->args.hipMalloc.ptr ? "made" : "null");
  if (id == HIP_API_ID_hipLaunchKernel) printf(" of %u by %u", data->args.hipLaunchKernel.numBlocks.x, data->args.hipLaunchKernel.dimBlocks.y);
  if (id == HIP_API_ID_hipMemcpy) printf(" of %zu, kind %d", data->args.hipMemcpy.sizeBytes, data->args.hipMemcpy.kind);
  puts("");
}

void show(const Record *record, bool has_name) {
  expect(record->domain == OPERATIONS && start <= record->begin && record->begin <= record->end && record->end <= now());
  printf("%s #%d on %d: ", call<const char *>("hipGetCmdName", record->command), (int)record->correlation, record->device);
  has_name ? puts(record->kernel) : printf("%zu bytes\n", record->bytes);
}

int tracer(uint32_t domain, uint32_t id, void *data) {
  if (domain == OPERATIONS) {
    if (data) show((Record *)data, id == 0);
    return id > 1;
  }
  if (id != HIP_API_ID_hipMalloc && id != HIP_API_ID_hipLaunchKernel && id != HIP_API_ID_hipMemcpy) return -1;
  Trace *trace = (Trace *)data;
  trace->data.correlation_id = ++count;
  trace->enter = [](uint32_t id, Trace *trace) { show(id, &trace->data, "enter"); };
  trace->exit = [](uint32_t id, Trace *trace) { show(id, &trace->data, "exit"); };
  return 0;
}

void work() {
  int *cell = nullptr;
  must(hipMalloc(&cell, 12));
  must(hipMemsetAsync(cell, 0, 8));
  store<<<3, dim3(1, 2)>>>(cell, 7);
  expect(fetch(cell) == 7);
}

void one_function() {
  call<void>("hipRegisterTracerCallback", tracer);
  work();
  call<void>("hipRegisterTracerCallback", nullptr);
  work();
}

void older_interface() {
  static auto *data = (hip_api_data_t *)calloc(1, sizeof(hip_api_data_t));
  auto supply = +[](uint32_t, void *, void *, const char *argument) -> void * {
    return argument ? (puts(argument), nullptr) : (data->correlation_id = 9, data);
  };
  auto observe = +[](uint32_t domain, uint32_t id, hip_api_data_t *data, void *argument) {
    expect(domain == CALLS && argument == &count);
    show(id, data, data->phase ? "exit" : "enter");
  };
  auto announce = +[](uint64_t id) { printf("announced #%d\n", (int)id); };
  auto receive = +[](uint32_t, Record *record, void *) { show(record, false); };
  gives(hipErrorInvalidValue, call("hipRegisterApiCallback", 0, observe, &count));
  gives(hipErrorInvalidValue, call("hipRemoveActivityCallback", HIP_API_ID_LAST + 1000));
  must(call("hipRegisterApiCallback", HIP_API_ID_hipMalloc, observe, &count));
  must(call("hipRegisterActivityCallback", HIP_API_ID_hipMalloc, supply, "done"));
  call<void>("hipInitActivityCallback", announce, receive, nullptr);
  expect(call<bool>("hipEnableActivityCallback", 0, true) && !call<bool>("hipEnableActivityCallback", 3, true));
  work();
  must(call("hipRemoveApiCallback", HIP_API_ID_hipMalloc));
  must(call("hipRemoveActivityCallback", HIP_API_ID_hipMalloc));
  call<bool>("hipEnableActivityCallback", 0, false);
  work();
}

void refusals() {
  hipArrayMapInfo mapping = {};
  gives(hipErrorInvalidValue, hipMemMapArrayAsync(nullptr, 1, 0));
  gives(hipErrorNotSupported, hipMemMapArrayAsync(&mapping, 1, 0));
  gives(hipErrorNotSupported, call("hipProfilerStart"));
  gives(hipErrorNotSupported, call("hipProfilerStop"));
  expect(!strcmp(hipApiName(HIP_API_ID_hipMemcpyAtoA), "hipMemcpyAtoA"));
}

int main() {
  start = now();
  RUN(one_function);
  RUN(older_interface);
  RUN(refusals);
}
