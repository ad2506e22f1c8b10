// Uses Thrust and hipCUB.
#include <cstdio>
#include <hip/hip_runtime.h>
#include <hipcub/block/block_reduce.hpp>
#include <thrust/device_ptr.h>
#include <thrust/reduce.h>

__global__ void fill(int *out) {
  using Reduce = hipcub::BlockReduce<int, 128>;
  __shared__ Reduce::TempStorage storage;
  int sum = Reduce(storage).Sum(threadIdx.x);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

int main() {
  int *out;
  if (hipMalloc(&out, 3 * sizeof(int))) return 1;
  fill<<<3, 128>>>(out);
  thrust::device_ptr<int> all(out);
  std::printf("sum %d\n", thrust::reduce(all, all + 3));
}
