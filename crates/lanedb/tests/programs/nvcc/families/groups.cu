#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "family.h"

namespace cg = cooperative_groups;

__global__ void groups(Table *table) {
  Thread t(table);
  const unsigned a = t.u[0];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  const auto tile = cg::tiled_partition<8>(warp);
  const cg::thread_group any = cg::tiled_partition(block, 4);
  RECORD(Bits(block.size())), RECORD(Bits(tile.thread_rank())), RECORD(Bits(any.thread_rank())),
      RECORD(Bits(any.size()));
  RECORD(Bits(tile.meta_group_rank())), RECORD(Bits(tile.meta_group_size())), RECORD(Bits(warp.meta_group_rank()));
  RECORD(tile.shfl(a, 3)), RECORD(tile.shfl_up(a, 2)), RECORD(tile.shfl_down(a, 2)), RECORD(tile.shfl_xor(a, 5));
  RECORD(tile.ballot(a & 1)), RECORD(tile.any(a == 31)), RECORD(tile.match_any(a % 3));
  RECORD(cg::reduce(tile, a, cg::plus<unsigned>())), RECORD(cg::reduce(warp, int(a), cg::less<int>()));
  RECORD(cg::inclusive_scan(tile, a)), RECORD(cg::exclusive_scan(warp, a));
  const cg::coalesced_group part = cg::labeled_partition(warp, int(a % 3));
  RECORD(Bits(part.size())), RECORD(Bits(part.thread_rank())), RECORD(part.shfl(a, 0)), RECORD(part.ballot(a & 2));
  RECORD(cg::reduce(part, a, cg::bit_xor<unsigned>()));
}

__global__ void whole_grid(int *cells) {
  const cg::grid_group grid = cg::this_grid();
  cells[grid.thread_rank()] = grid.thread_rank();
  grid.sync();
  cells[grid.size() + grid.thread_rank()] = cells[grid.size() - 1 - grid.thread_rank()];
}

FAMILY(groups) {
  tabulate(groups);
  int *cells;
  void *arguments[] = {&cells};
  cudaMallocManaged(&cells, 512 * sizeof(int));
  cudaLaunchCooperativeKernel((void *)whole_grid, 4, 64, arguments), cudaDeviceSynchronize();
  printf("%d %d grid.sync()\n", cells[256], cells[511]);
  cudaFree(cells);
}
