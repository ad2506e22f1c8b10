#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

// Ends the program if a HIP call failed.
inline void must(hipError_t status, int line = __builtin_LINE()) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "line %d: %s\n", line, hipGetErrorName(status));
  std::exit(1);
}
