// Calls that are newer than the toolchain's headers. The argument is a code object of this file.
#include "expect.h"

extern "C" __global__ void add(int *cell, long amount) { *cell += amount; }
__device__ int counter = 7;

// Their prototypes are in ROCm 7's hip_runtime_api.h.
template <class... Arguments> hipError_t call(const char *name, Arguments... arguments) {
  void *function;
  must(hipGetProcAddress(name, &function, 700, 0, nullptr));
  return ((hipError_t(*)(Arguments...))function)(arguments...);
}

void libraries(const char *path) {
  void *library, *kernel, *owner, *variable;
  unsigned count;
  size_t offset, size;
  const char *name;
  must(call("hipLibraryLoadFromFile", &library, path, nullptr, nullptr, 0, nullptr, nullptr, 0));
  must(call("hipLibraryGetKernelCount", &count, library));
  must(call("hipLibraryGetKernel", &kernel, library, "add"));
  must(call("hipKernelGetName", &name, kernel));
  must(call("hipKernelGetLibrary", &owner, kernel));
  must(call("hipKernelGetParamInfo", kernel, size_t(1), &offset, &size));
  expect(count >= 1 && !std::strcmp(name, "add") && owner == library && offset == 8 && size == 8);
  must(call("hipLibraryGetGlobal", &variable, &size, library, "counter"));
  hipFunction_t function;
  long amount = 5;
  void *arguments[] = {&variable, &amount};
  must(call("hipKernelGetFunction", &function, kernel));
  must(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  expect(fetch((int *)variable) == 12 && size == 4);
  must(call("hipLibraryUnload", library));
}

void batches() {
  int *cells = zeroed<int>(2), values[] = {3, 4};
  void *to[] = {cells + 1, cells}, *from[] = {values, values + 1};
  size_t sizes[] = {4, 4}, failed;
  must(call("hipMemcpyBatchAsync", to, from, sizes, size_t(2), nullptr, nullptr, size_t(0), &failed, nullptr));
  expect(fetch(cells) == 4 && fetch(cells + 1) == 3);
}

void masks() {
  hipStream_t stream;
  uint32_t mask = 0xf0, found[2];
  must(hipExtStreamCreateWithCUMask(&stream, 1, &mask));
  must(hipExtStreamGetCUMask(stream, 2, found));
  expect(found[0] == mask && found[1] == 0);
}

int main(int, char **words) { libraries(words[1]), RUN(batches), RUN(masks); }
