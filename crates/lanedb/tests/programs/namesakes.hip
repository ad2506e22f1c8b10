// Compiled twice, under two names, so that two files have static variables of one name.
#include <hip/hip_runtime.h>

static __device__ int plain = NUMBER;
static __constant__ int fixed = 10 * NUMBER;

static __global__ void add(int *out) {
  *out = plain++ + fixed; // @add
}

int LAUNCH(int *out) {
  add<<<1, 1>>>(out);
  return hipDeviceSynchronize(); // @wait
}

#if NUMBER == 1
int second(int *out);

int main() {
  int *out;
  return hipMalloc(&out, 4) || first(out) || second(out);
}
#endif
