// Each line raises one arithmetic exception, in lane 1.
#include <hip/hip_runtime.h>

__global__ void raise_each(float *out) {
  bool odd = threadIdx.x & 1; // @start
  volatile float zero = odd ? 0 : 1, huge = odd ? 0x1p127f : 1, tiny = odd ? 0x1.8p-126f : 1;
  volatile float denormal = odd ? 0x1p-140f : 1, three = odd ? 3 : 2;
  volatile unsigned none = !odd;
  out[0] = zero / zero; // @invalid
  out[1] = denormal * huge; // @denormal
  out[2] = three / zero; // @pole
  out[3] = huge * huge; // @overflow
  out[4] = tiny * tiny; // @underflow
  out[5] = huge + three; // @inexact
  out[6] = 7 / none; // @integer
}

int main() {
  float *out;
  (void)hipMalloc(&out, 32);
  raise_each<<<1, 2>>>(out);
  return hipDeviceSynchronize() != hipSuccess;
}
