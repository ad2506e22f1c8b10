// Calls a device function of callee.hip, which takes -fgpu-rdc. It includes little, and so compiles quickly.
#include <hip/hip_runtime_api.h>

extern "C" int printf(const char *, ...);
__device__ int triple(int x);

__global__ void launch(int *out, int shift) { out[shift] = triple(14); } // @store

int main(int count, char **) {
  int *out, answer;
  if (hipMalloc(&out, sizeof answer)) return 1;
  launch<<<1, 1>>>(out, count - 1);
  if (hipMemcpy(&answer, out, sizeof answer, hipMemcpyDeviceToHost)) return 2;
  printf("answer %d\n", answer);
}
