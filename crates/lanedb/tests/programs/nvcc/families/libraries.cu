#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/random.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>

#include "family.h"

__global__ void blocks(Table *table) {
  Thread t(table);
  typedef cub::BlockReduce<unsigned, THREADS> Reduce;
  typedef cub::BlockScan<unsigned, THREADS> Scan;
  __shared__ Reduce::TempStorage for_reduce;
  __shared__ Scan::TempStorage for_scan;
  __shared__ cub::WarpReduce<unsigned>::TempStorage for_warp[THREADS / 32];
  unsigned sum = Reduce(for_reduce).Sum(t.u[0]), before;
  RECORD(t.index == 0 ? sum : 0);
  Scan(for_scan).ExclusiveSum(t.u[0], before);
  RECORD(before);
  sum = cub::WarpReduce<unsigned>(for_warp[t.index / 32]).Sum(t.u[0]);
  RECORD(t.index % 32 == 0 ? sum : 0);
}

FAMILY(libraries) {
  tabulate(blocks);
  thrust::device_vector<int> numbers(5000, 3);
  thrust::inclusive_scan(thrust::cuda::par, numbers.begin(), numbers.end(), numbers.begin());
  printf("%d %d thrust\n", int(numbers[4999]), thrust::reduce(numbers.begin(), numbers.end()));
  // Its result has 8-byte alignment, and lies behind scratch memory.
  if (thrust::max_element(numbers.begin(), numbers.end()) != numbers.end() - 1) puts("wrong max_element");
}
