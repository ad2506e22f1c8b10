// One name stands for several variables, and clang puts the shared ones in no block.
#include <hip/hip_runtime.h>

__device__ int count = 5, level = 3;
namespace inner {
__device__ int level = 2;
}

__global__ void scopes(int *out) {
  using inner::level;
  _BitInt(24) odd = count + level + ::level;
  *out = odd; // @before
  {
    __shared__ int count, spare;
    int *const both[] = {&count, &spare};
    *both[*out % 2] = 66;
    *out = count; // @first
  }
  {
    __shared__ float count;
    count = 1.5;
    *out = count; // @second
  }
  *out = count; // @after
}

__device__ __noinline__ int triple(int value) { return 3 * value; }

// The call gives it a prologue, after which its id moves to another register.
__global__ void calls(int *out) {
  int id = threadIdx.x, sum = 0;
  out[id + 64] = id + 64;
  for (int at = 0; at < out[0]; at++)
    sum += out[128 + at + id]; // @loop
  out[id + 256] = triple(sum + id);
  out[id + 320] = id;
}

int main() {
  int *out;
  if (hipMalloc(&out, 4096)) return 1;
  scopes<<<1, 1>>>(out), calls<<<1, 64>>>(out);
  return hipDeviceSynchronize();
}
