// Device code that calls in every way: plainly, recursively, through a template, a lambda and an inlined function.
#include "must.h"

struct Range {
  int low, high;
};

__device__ int factorial(int n) {
  if (n <= 1)
    return 1; // @base-case
  int rest = factorial(n - 1); // @recurse
  return n * rest; // @multiply
}

template <class T> __device__ T twice(T value) {
  return value + value; // @twice
}

__device__ __forceinline__ int squared(int side) {
  int area = side * side; // @squared
  return area; // @squared-return
}

__device__ Range widened(Range range, int margin) {
  return {range.low - margin, range.high + margin}; // @widened
}

__host__ __device__ int successor(int number) {
  return number + 1; // @successor
}

namespace demo {
__global__ void calls(int *out, Range range) { // @kernel
  int id = threadIdx.x; // @first
  int product = factorial(id % 4 + 1); // @call-factorial
  // A comment, which has no code. // @comment
  float doubled = twice(1.5f) + twice(id); // @call-twice
  int area = squared(id); // @call-squared
  auto offset = [&](int by) { // @define-lambda
    return id + by; // @lambda
  };
  int moved = offset(100); // @call-lambda
  Range wide = widened(range, id); // @call-widened
  out[id] = product + doubled + area + moved + wide.high + successor(id); // @store
} // @kernel-end
} // namespace demo

int main() {
  int *out, results[8];
  must(hipMalloc(&out, sizeof results)); // @allocate
  demo::calls<<<1, 8>>>(out, Range{10, 20}); // @launch
  must(hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost)); // @copy
  std::printf("%d %d\n", results[3], successor(0)); // @print
}
