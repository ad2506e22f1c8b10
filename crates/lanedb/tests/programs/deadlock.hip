// The second wave polls a flag that the first would set after a barrier, which the second never reaches.
#include "must.h"

__global__ void deadlock(int *flag) {
  for (int round = 0; threadIdx.x == 64 && !atomicAdd(flag, 0); ++round) // @poll
    __builtin_amdgcn_s_sleep(1);                                         // @sleep
  __syncthreads(); // @barrier
  if (threadIdx.x == 0) atomicExch(flag, 1);
}

int main() {
  int *flag;
  must(hipMalloc(&flag, sizeof *flag));
  must(hipMemset(flag, 0, sizeof *flag));
  deadlock<<<1, 192>>>(flag);
  must(hipDeviceSynchronize());
}
