// The grids of three devices meet at a barrier, and the runtime's log tells of calls.
#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/amd_detail/hip_prof_str.h>

#include "expect.h"

// These are newer than the headers.
extern "C" __attribute__((weak)) hipError_t hipExtSetLoggingParams(size_t, size_t, size_t), hipExtEnableLogging(),
    hipExtDisableLogging(), hipOccupancyMaxPotentialClusterSize(int *, const void *, const void *);

constexpr int DEVICES = 3, THREADS = DEVICES * 2 * 64;

__global__ void reverse(int *cells) {
  auto all = cooperative_groups::this_multi_grid();
  cells[all.thread_rank()] = 1000 * all.grid_rank() + all.num_grids();
  all.sync();
  int opposite = cells[all.size() - 1 - all.thread_rank()];
  all.sync();
  cells[all.thread_rank()] = opposite;
}

int main() {
  int *cells;
  must(hipHostMalloc(&cells, THREADS * sizeof(int)));
  void *arguments[] = {&cells};
  hipLaunchParams launches[DEVICES];
  for (int device = 0; device < DEVICES; device++) {
    launches[device] = {(void *)reverse, 2, 64, arguments};
    must(hipSetDevice(device));
    must(hipStreamCreate(&launches[device].stream));
  }
  must(hipLaunchCooperativeKernelMultiDevice(launches, DEVICES, 0));
  std::printf("%d %d %d\n", cells[0], cells[THREADS / 2], cells[THREADS - 1]);
  std::fflush(stdout);

  launches[1].stream = launches[0].stream;
  gives(hipErrorInvalidDevice, hipLaunchCooperativeKernelMultiDevice(launches, DEVICES, 0));
  gives(hipErrorInvalidValue, hipLaunchCooperativeKernelMultiDevice(launches, DEVICES + 1, 0));
  expect(!strcmp(hipApiName(HIP_API_ID_hipMalloc), "hipMalloc") && !strcmp(hipApiName(~0u), "unknown"));
  must(hipExtSetLoggingParams(3, 0, 1));
  must(hipExtEnableLogging());
  int size;
  expect(hipOccupancyMaxPotentialClusterSize(&size, (void *)reverse, launches) && size == 0);
  must(hipExtDisableLogging());
  gives(hipSuccess, hipHostFree(cells));
}
