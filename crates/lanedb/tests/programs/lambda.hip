// A device lambda, whose lines are inside a host function.
#include "must.h"

namespace kernels {
template <class F> __global__ void each(F work) { // @each
  work(threadIdx.x);
}
} // namespace kernels

__device__ int doubled(int number) { // @doubled
  return 2 * number;
}

int main() {
  int *out;
  must(hipMalloc(&out, 4 * sizeof *out));
  auto fill = [=] __device__(int index) {
    out[index] = doubled(index); // @fill
  };
  must(hipMemset(out, 0, 4 * sizeof *out));
  kernels::each<<<1, 4>>>(fill);
  must(hipDeviceSynchronize());
}
