// What the programs of check cases share. A program runs the one case that its argument names.
//
// A comment "case NAME: KIND" marks each line that `lanedb check` may blame in that case, and it must blame one.
// "case NAME: clean" says that it must find nothing, and that the case must exit with 0.
// A case with "leak" in its name is checked with `--leaks`, and one that ends in "_device" with two devices.
#pragma once
#include <hip/hip_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr int BLOCKS = 4, THREADS = 256, COUNT = BLOCKS * THREADS;

inline void must(hipError_t status, int line = __builtin_LINE()) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "line %d: %s\n", line, hipGetErrorName(status));
  std::exit(3);
}

template <class T = int> T *unwritten(size_t count = COUNT) {
  void *memory;
  must(hipMalloc(&memory, count * sizeof(T)));
  return static_cast<T *>(memory);
}

template <class T = int> T *zeros(size_t count = COUNT) {
  T *memory = unwritten<T>(count);
  must(hipMemset(memory, 0, count * sizeof(T)));
  must(hipDeviceSynchronize());
  return memory;
}

inline hipStream_t new_stream() {
  hipStream_t stream;
  must(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

__device__ inline int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

inline void (*chosen)();
inline const char *wanted;

// Gives `body` to the case `name`.
#define CASE(name, ...) \
  if (!std::strcmp(wanted, #name)) chosen = [] { __VA_ARGS__; }

// A case that is one launch of the kernel of its name, on two buffers of zeros.
#define KERNEL(name) CASE(name, name<<<BLOCKS, THREADS>>>(zeros(), zeros()))

void list_cases();

int main(int, char **argv) {
  wanted = argv[1];
  list_cases();
  if (!chosen) return 2;
  chosen();
  must(hipDeviceSynchronize());
}
