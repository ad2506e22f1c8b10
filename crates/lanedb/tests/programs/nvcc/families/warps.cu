#include "family.h"

__global__ void warps(Table *table) {
  Thread t(table);
  const unsigned a = t.u[0], b = t.u[1], all = ~0u, half = t.index % 32 < 16 ? 0xffff : 0xffff0000;
  const int width = 32 >> t.index / 32 % 4;
  int agree;
  unsigned lane, lower, thread, block, processor, processors;
  Bits earlier, later;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  asm volatile("mov.u32 %0, %%lanemask_lt;" : "=r"(lower));
  asm("mov.u32 %0, %tid.x;" : "=r"(thread));
  asm("{ mov.u32 %0, %%ntid.x; }" : "=r"(block));
  asm("mov.u32 %0, %%smid;" : "=r"(processor));
  asm("mov.u32 %0, %%nsmid;" : "=r"(processors));
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(earlier));
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(later));
  RECORD(lane), RECORD(lower), RECORD(warpSize);
  RECORD(thread), RECORD(block), RECORD(processor < processors), RECORD(earlier < later);
  RECORD(__shfl_sync(all, a, b, width)), RECORD(__shfl_up_sync(all, a, 3, width)),
      RECORD(__shfl_down_sync(all, a, b % 40, width));
  RECORD(__shfl_xor_sync(all, t.wide[0], b % 32, width)), RECORD(__shfl_sync(half, t.d[0], 5, 16));
  RECORD(__ballot_sync(all, a & 1)), RECORD(__any_sync(half, a == 31)), RECORD(__all_sync(half, a != 31));
  RECORD(__match_any_sync(all, a % 5)), RECORD(__match_all_sync(all, t.index / 48, &agree)), RECORD(agree);
  RECORD(__reduce_add_sync(half, a)), RECORD(__reduce_min_sync(all, int(a))), RECORD(__reduce_xor_sync(all, a));
  RECORD(__syncthreads_count(a & 1)), RECORD(__syncthreads_and(a) != 0), RECORD(__syncthreads_or(a) != 0);
}

FAMILY(warps) { tabulate(warps); }
