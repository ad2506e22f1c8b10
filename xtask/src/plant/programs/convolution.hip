// A filter over a padded signal: its weights and each block's window, halo included, are in shared memory.
#include "common.h"

constexpr int BLOCK = 128, TAPS = 7;

__global__ void convolve(const float *signal, const float *filter, float *out) {
  __shared__ float weights[TAPS];
  __shared__ float window[BLOCK + TAPS - 1];
  int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
  if (t < TAPS) weights[t] = filter[t];
  window[t] = signal[i];
  if (t < TAPS - 1) window[BLOCK + t] = signal[BLOCK + i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < TAPS; k++) sum += weights[k] * window[t + k];
  out[i] = sum;
}

int main() {
  const int n = 2 * BLOCK, padded = n + TAPS - 1;
  auto samples = noise<float>(padded, 100), taps = noise<float>(TAPS, 10, 2);
  float *signal = device_array<float>(padded), *filter = device_array<float>(TAPS), *out = device_array<float>(n);
  must(hipMemcpy(signal, samples.data(), padded * sizeof(float), hipMemcpyHostToDevice));
  must(hipMemcpy(filter, taps.data(), TAPS * sizeof(float), hipMemcpyHostToDevice));
  convolve<<<n / BLOCK, BLOCK>>>(signal, filter, out);
  std::vector<float> expected(n);
  for (int i = 0; i < n; i++)
    for (int k = 0; k < TAPS; k++) expected[i] += taps[k] * samples[i + k];
  return download(out, n) != expected;
}
