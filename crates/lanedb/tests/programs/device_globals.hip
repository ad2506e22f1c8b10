// Variables that both the host and a kernel can name, and shared memory whose size the launch gives.
#include "must.h"

__device__ int counter = 5;
__constant__ float weights[2] = {1, 2};
static int launches;

__global__ void count() {
  __shared__ int fixed[3];
  extern __shared__ double sized[];
  fixed[threadIdx.x] = 1;
  sized[threadIdx.x] = weights[1] * threadIdx.x;
  __syncthreads();
  atomicAdd(&counter, fixed[0] + sized[1]); // @kernel
}

int main() {
  launches++;
  count<<<1, 3, 3 * sizeof(double)>>>();
  must(hipDeviceSynchronize());
  std::fflush(stdout); // @after
  int total;
  must(hipMemcpyFromSymbol(&total, HIP_SYMBOL(counter), sizeof total));
  std::printf("%d after %d\n", total, launches);
}
