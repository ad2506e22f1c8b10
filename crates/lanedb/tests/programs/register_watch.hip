#include <hip/hip_runtime.h>

__global__ void total(const int *in, int *out, int count) {
  int sum = threadIdx.x;
#pragma nounroll
  for (int index = 0; index < count; index++)
    sum += in[index]; // @add
  out[threadIdx.x] = sum;
}

int main() {
  int *data;
  (void)hipMallocManaged(&data, 70 * sizeof(int));
  data[0] = 100, data[1] = 0, data[2] = 2000;
  total<<<1, 64>>>(data, data + 3, 3);
  return hipDeviceSynchronize();
}
