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

// The math library chooses these results as constants, or reaches them by steps that compilers use for finite ones too.
#define RESULT(name, ...) \
  __global__ void name(int *a, int *) { \
    const float zero = a[global_id()]; \
    const double wide = zero; \
    a[global_id()] = __float_as_int(__VA_ARGS__); \
  }

RESULT(arc_cosine, acosf(zero + 2))               // case arc_cosine: nan
RESULT(power_of_negative, powf(zero - 2, zero + .5f)) // case power_of_negative: nan
RESULT(power_overflows, powf(zero + 10, zero + 50))   // case power_overflows: nan
RESULT(pole, atanhf(zero + 1))                    // case pole: nan
RESULT(remainder_by_zero, fmodf(1, zero))         // case remainder_by_zero: nan
RESULT(wide_root, sqrt(wide - 1))                 // case wide_root: nan
RESULT(wide_log, log(wide))                       // case wide_log: nan
RESULT(wide_exp, exp(wide + 1000))                // case wide_exp: nan
RESULT(swallowed, tanhf(expf(zero + 100)))        // case swallowed: nan
RESULT(sigmoid, 1 / (1 + expf(zero + 100)))       // case sigmoid: nan

// What goes in is not finite, so nothing is born.
__global__ void given_infinity(float *a) { // case given_infinity: clean
  const float large = a[0], bad = a[1];
  a[2 + global_id()] = expf(large) + logf(large) + sqrtf(large) + acosf(bad) + powf(large, 2.5f) + coshf(large);
  a[2 + global_id()] += exp(double(large)) + log(double(bad)) + fmaxf(large, 1) + ldexpf(large, threadIdx.x);
}

// An optimizer computes these ahead of their guards.
__global__ void guarded(int *a, int *) { // case guarded: clean
  const float x = a[global_id()] + int(threadIdx.x % 3) - 1;
  float y = x > 0 ? __fdividef(1, x) : 0;
  y += x >= 0 ? __fsqrt_rn(x) : 0;
  y += x > 0 ? __logf(x) + __frsqrt_rn(x) : 1;
  y += x == 0 ? (x + 1e30f) * 1e-30f : 2;
  a[global_id()] = y;
}

// It drops their lines as it does.
__global__ void one_of(float *out, int which, float zero) { // case none_chosen: clean
  const float x = zero * threadIdx.x;
  float y = 0;
  if (which == 1) y = x / zero;      // case quotient_chosen: nan
  if (which == 2) y = sqrtf(x - 1);  // case root_chosen: nan
  if (which == 3) y = expf(x + 100); // case power_chosen: nan
  if (which == 4) y = logf(x);       // case log_chosen: nan
  out[threadIdx.x] = y;
}

__global__ void dropped(int *a, int *) { // case dropped: clean
  const float ratio = 1 / float(a[global_id()] + threadIdx.x);
  if (threadIdx.x > 0) a[global_id()] = ratio * 100;
}

__global__ void all_finite(int *a, int *b) { // case all_finite: clean
  float zero = a[global_id()], x = threadIdx.x + zero;
  double y = x;
  float sum = zero / (x + 1) + sqrtf(x) + expf(-x) + logf(x + 1) + powf(x, 2.5f) + tanhf(x) + atan2f(x, zero + 1);
  sum += zero / (y + 1) + sqrt(y) + exp(-y * 9) + log(y + 1) + pow(y, 2.5) + tanh(y) + cbrt(y) + hypot(y, y);
  sum += fmaxf(-INFINITY + zero, x) + 1e-30f / (x + 1e30f) + threadIdx.x / (b[global_id()] + 3);
  a[global_id()] = __float_as_int(sum);
}

void chosen_by(int which) { one_of<<<1, 64>>>(zeros<float>(), which, 0); }

// A softmax over a row that is all masked.
__global__ void masked_row(float *a, float mask) {
  const float score = a[global_id()] + mask, most = fmaxf(score, mask);
  a[global_id()] = expf(score - most); // case masked_row: nan
}

__global__ void scaled_row(float *a, float mask) {
  const float score = a[global_id()] + mask;
  a[global_id()] = expf(score * 0.125f - mask); // case scaled_row: nan
}

// Every block passes infinities on, and only a late one makes a NaN of them.
__global__ void late_difference(float *a, float large) {
  const float left = a[global_id()] + large, right = blockIdx.x == 900 ? large : 1;
  a[global_id()] = left - right; // case late_difference: nan
}

// One wave makes these from a value that all its lanes load.
__global__ void common_quotient(float *a) { a[1 + threadIdx.x] = 1 / a[0] * (a[0] + 1); } // case common_quotient: nan
__global__ void common_power(float *a) { a[1 + threadIdx.x] = powf(a[0] - 2, 0.5f); }     // case common_power: nan

__global__ void times_zero(float *a, float large) { a[global_id()] *= large; } // case times_zero: nan

__global__ void over_infinity(float *a, float large) { // case over_infinity: clean
  const double wide = large;
  a[global_id()] = a[global_id()] / large + 1 / wide + 1 / __builtin_sqrtf(large) + 1 / __builtin_sqrt(wide);
}

__global__ void add_all(float *sum, float each) {
  // clang-format off
  atomicAdd(sum, threadIdx.x % 2 && each == INFINITY ? -each : each); // case sum_overflows: nan // case opposite_infinities: nan
  // clang-format on
}

__global__ void wide_sum(double *sum) { unsafeAtomicAdd(sum, 1e307); } // case wide_sum: nan

void list_cases() {
  CASE(sum_overflows, add_all<<<BLOCKS, THREADS>>>(zeros<float>(), 1e36f));
  CASE(opposite_infinities, add_all<<<1, 2>>>(zeros<float>(), INFINITY));
  CASE(large_sum, add_all<<<BLOCKS, THREADS>>>(zeros<float>(), 1e35f));     // case large_sum: clean
  CASE(infinite_sum, add_all<<<BLOCKS, THREADS>>>(zeros<float>(), -INFINITY)); // case infinite_sum: clean
  CASE(wide_sum, wide_sum<<<1, 64>>>(zeros<double>()));
  KERNEL(zero_over_zero);
  KERNEL(one_over_zero);
  KERNEL(root_of_negative);
  KERNEL(log_of_zero);
  KERNEL(exp_overflows);
  KERNEL(product_overflows);
  KERNEL(arc_cosine);
  KERNEL(power_of_negative);
  KERNEL(power_overflows);
  KERNEL(pole);
  KERNEL(remainder_by_zero);
  KERNEL(wide_root);
  KERNEL(wide_log);
  KERNEL(wide_exp);
  KERNEL(swallowed);
  KERNEL(sigmoid);
  CASE(given_infinity, float *a = zeros<float>(COUNT + 2); const float given[] = {INFINITY, NAN};
       must(hipMemcpy(a, given, sizeof given, hipMemcpyHostToDevice)); given_infinity<<<BLOCKS, THREADS>>>(a));
  KERNEL(guarded);
  CASE(none_chosen, chosen_by(0));
  CASE(quotient_chosen, chosen_by(1));
  CASE(root_chosen, chosen_by(2));
  CASE(power_chosen, chosen_by(3));
  CASE(log_chosen, chosen_by(4));
  KERNEL(dropped);
  KERNEL(all_finite);
  CASE(masked_row, masked_row<<<1, 64>>>(zeros<float>(), -INFINITY));
  CASE(scaled_row, scaled_row<<<1, 64>>>(zeros<float>(), -INFINITY));
  CASE(late_difference, late_difference<<<1000, 256>>>(zeros<float>(256000), INFINITY));
  CASE(common_quotient, common_quotient<<<1, 32>>>(zeros<float>()));
  CASE(common_power, common_power<<<1, 32>>>(zeros<float>()));
  CASE(times_zero, times_zero<<<1, 64>>>(zeros<float>(), INFINITY));
  CASE(over_infinity, over_infinity<<<1, 64>>>(zeros<float>(), INFINITY));
}
