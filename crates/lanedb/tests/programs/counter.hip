// A loop whose increment the scheduler moves ahead of its last line.
#include <hip/hip_runtime.h>

__global__ void sums(int *out, const int *in) {
  int t = threadIdx.x, turns = in[t] % 7, sum = 0;
  for (int i = 0; i < turns; i++) {
    int square = i * i;
    sum += in[i];
    out[64 + t] += sum + square; // @body
  }
}

int main() {
  int *data;
  if (hipMallocManaged(&data, 1024)) return 1;
  for (int at = 0; at < 256; ++at) data[at] = at;
  sums<<<1, 64>>>(data + 128, data);
  return hipDeviceSynchronize();
}
