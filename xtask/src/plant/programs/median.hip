// A median filter that counts digits in arrays of each thread's own.
#include "common.h"

constexpr int WINDOW = 5, DIGITS = 10;

__global__ void median(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int window[WINDOW];
  int counts[DIGITS];
  for (int k = 0; k < WINDOW; k++) window[k] = in[(i + k) % n];
  for (int digit = 0; digit < DIGITS; digit++) counts[digit] = 0;
  for (int k = 0; k < WINDOW; k++) counts[window[k]]++;
  int seen = 0;
  int below = 0;
  for (int digit = 0; digit < DIGITS; digit++) {
    seen += counts[digit];
    below += seen <= WINDOW / 2;
  }
  out[i] = below;
}

int main() {
  const int n = 100;
  auto values = noise<int>(n, DIGITS);
  int *in = device_array<int>(n), *out = device_array<int>(n);
  must(hipMemcpy(in, values.data(), n * sizeof(int), hipMemcpyHostToDevice));
  median<<<1, 128>>>(in, out, n);
  std::vector<int> expected(n), window(WINDOW);
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < WINDOW; k++) window[k] = values[(i + k) % n];
    std::sort(window.begin(), window.end());
    expected[i] = window[WINDOW / 2];
  }
  return download(out, n) != expected;
}
