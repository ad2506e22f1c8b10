// barriers KERNEL BLOCKS THREADS: barriers that warps reach late, in parts, or never.
#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void uneven(int *out) {
  __shared__ int sums[1024];
  int sum = 0; // @enter
  for (int i = 0; i < threadIdx.x / 32; i++)
    sum += i + 1; // @add
  if (threadIdx.x % 2)
    sums[threadIdx.x] = sum;
  else
    sums[threadIdx.x] = -sum;
  __syncthreads(); // @meet
  int last = sums[blockDim.x - 1]; // @gather
  for (int round = 0; round < 2; round++) {
    __syncthreads(); // @again
    last += round; // @more
  }
  out[0] = last;
}

__global__ void stuck(volatile int *flag) {
  while (threadIdx.x >= 32 && *flag == 0) {}
  __syncthreads(); // @wait
  flag[0] = 7; // @freed
}

// Half of each warp waits for the other half at a barrier that it doesn't come to.
__global__ void split(int *out) {
  if (threadIdx.x % 2) // @split
    __syncwarp();
  else if (threadIdx.x >= 32)
    __syncthreads();
  __syncthreads(); // @whole
  out[0] = 1;
}

__global__ void pairs(int *out) {
  if (threadIdx.x < 64)
    asm volatile("bar.sync 1, 64;"); // @pair
  int id = 2 + threadIdx.x / 64; // @paired
  asm volatile("bar.sync %0, 64;" ::"r"(id)); // @named
  out[0] = 3; // @past
}

int main(int, char **arguments) {
  auto wants = [&](const char *what) { return strcmp(arguments[1], what) == 0; };
  int blocks = atoi(arguments[2]), threads = atoi(arguments[3]), *out;
  cudaMallocHost(&out, sizeof *out);
  *out = 0;
  if (wants("uneven"))
    uneven<<<blocks, threads>>>(out);
  if (wants("stuck"))
    stuck<<<blocks, threads>>>(out);
  if (wants("split"))
    split<<<blocks, threads>>>(out);
  if (wants("pairs"))
    pairs<<<blocks, threads>>>(out);
  cudaError_t status = cudaDeviceSynchronize();
  printf("status %d, out[0] = %d\n", status, out[0]);
}
