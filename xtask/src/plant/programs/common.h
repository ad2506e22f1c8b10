// What the programs share. Each exits with 0 only if its results agree with the host's.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

inline void must(hipError_t error, int line = __builtin_LINE()) {
  if (error != hipSuccess) std::printf("line %d: %s\n", line, hipGetErrorName(error)), std::exit(2);
}

template <class T> T *device_array(size_t count) {
  T *array;
  must(hipMalloc(&array, count * sizeof(T)));
  return array;
}

template <class T> std::vector<T> download(const T *array, size_t count) {
  std::vector<T> values(count);
  must(hipMemcpy(values.data(), array, count * sizeof(T), hipMemcpyDeviceToHost));
  return values;
}

// Whole numbers below `limit`, so that small sums are exact in any order.
template <class T> std::vector<T> noise(size_t count, unsigned limit, unsigned state = 1) {
  std::vector<T> values(count);
  for (T &value : values) value = ((state = state * 1664525 + 1013904223) >> 8) % limit;
  return values;
}

inline int blocks_for(int count, int block) { return (count + block - 1) / block; }
