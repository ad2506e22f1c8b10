// HIP's 16-bit floats and short vectors.
#include "must.h"
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

__global__ void convert(float *out, float value) {
  __half half_value = __float2half(value);
  __hip_bfloat16 brain = __float2bfloat16(value);
  __half2 both = __floats2half2_rn(value, -2);
  __half row[3] = {half_value, __float2half(1), __float2half(0.1f)};
  int3 cell = make_int3(1, 2, 3);
  *out = __half2float(half_value) + __bfloat162float(brain) + __low2float(both) + __half2float(row[1]) + cell.z; // @ready
}

int main() {
  float *out, sum;
  must(hipMalloc(&out, sizeof sum));
  convert<<<1, 1>>>(out, 3.14159f);
  must(hipMemcpy(&sum, out, sizeof sum, hipMemcpyDeviceToHost));
  std::printf("%g\n", sum);
}
