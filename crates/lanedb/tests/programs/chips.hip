// Prints what the device is, and a sum that is right only in waves of 64 lanes.
#include <cstdio>
#include <hip/hip_runtime.h>

__device__ __noinline__ int triple(int x) {
  return 3 * x; // @triple
}

__global__ void sum(int *out, int shift) {
  __shared__ int tile[64];
  int t = threadIdx.x;
  tile[t] = triple(t); // @fill
  __syncthreads();
  int total = tile[63 - t];
  for (int mask = warpSize / 2; mask > 0; mask /= 2) total += __shfl_xor(total, mask);
  out[t + shift] = total; // @store
}

int main(int count, char **) {
  hipDeviceProp_t device;
  int *out, first = 0;
  (void)hipGetDeviceProperties(&device, 0);
  (void)hipMalloc(&out, 64 * sizeof(int));
  sum<<<1, 64>>>(out, count - 1);
  hipError_t error = hipGetLastError();
  (void)hipMemcpy(&first, out, sizeof first, hipMemcpyDeviceToHost);
  std::printf("%s %d.%d, %d lanes, %zu KiB: %d\n", device.gcnArchName, device.major, device.minor, device.warpSize, // @print
              device.sharedMemPerBlock >> 10, first);
  return error != hipSuccess && count < 3;
}
