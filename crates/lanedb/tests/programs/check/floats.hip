// The births of NaNs and infinities.
#include "cases.h"

__global__ void zero_over_zero(int *a, int *b) {
  float zero = a[global_id()];
  float ratio = zero / b[global_id()]; // case zero_over_zero: nan
  a[global_id()] = __float_as_int(ratio * 2 + 1);
}

__global__ void one_over_zero(int *a, int *) {
  double ratio = 1.5 / a[global_id()]; // case one_over_zero: nan
  a[global_id()] = ratio > 2;
}

__global__ void root_of_negative(int *a, int *) {
  a[global_id()] = __float_as_int(sqrtf(a[global_id()] - 1.0f)); // case root_of_negative: nan
}

__global__ void log_of_zero(int *a, int *) {
  a[global_id()] = __float_as_int(logf(a[global_id()])); // case log_of_zero: nan
}

__global__ void exp_overflows(int *a, int *) {
  a[global_id()] = __float_as_int(expf(a[global_id()] + 100.0f)); // case exp_overflows: nan
}

__global__ void product_overflows(int *a, int *) {
  float large = a[global_id()] + 1e30f;
  a[global_id()] = __float_as_int(large * large); // case product_overflows: nan
}

__global__ void all_finite(int *a, int *b) { // case all_finite: clean
  float zero = a[global_id()], x = threadIdx.x + zero;
  double y = x;
  float sum = zero / (x + 1) + sqrtf(x) + expf(-x) + logf(x + 1) + powf(x, 2.5f) + tanhf(x) + atan2f(x, zero + 1);
  sum += zero / (y + 1) + sqrt(y) + exp(-y * 9) + log(y + 1) + pow(y, 2.5) + tanh(y) + cbrt(y) + hypot(y, y);
  sum += fmaxf(-INFINITY + zero, x) + 1e-30f / (x + 1e30f) + threadIdx.x / (b[global_id()] + 3);
  a[global_id()] = __float_as_int(sum);
}

void list_cases() {
  KERNEL(zero_over_zero);
  KERNEL(one_over_zero);
  KERNEL(root_of_negative);
  KERNEL(log_of_zero);
  KERNEL(exp_overflows);
  KERNEL(product_overflows);
  KERNEL(all_finite);
}
