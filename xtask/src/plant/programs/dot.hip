// A dot product of vectors that two streams upload from registered memory, summed by wave and then by block.
#include "common.h"

constexpr int BLOCK = 256, WAVE = 64;

__global__ void dot(const int *a, const int *b, int *result, int n) {
  __shared__ int of_wave[BLOCK / WAVE];
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += BLOCK) sum += a[i] * b[i];
  for (int mask = WAVE / 2; mask > 0; mask /= 2) sum += __shfl_xor(sum, mask);
  if (threadIdx.x % WAVE == 0) of_wave[threadIdx.x / WAVE] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int wave = 1; wave < BLOCK / WAVE; wave++) sum += of_wave[wave];
  *result = sum;
}

int main() {
  const int n = 700, bytes = n * sizeof(int);
  auto first = noise<int>(n, 100), second = noise<int>(n, 100, 2);
  std::vector<int> answer(1);
  for (auto *host : {&first, &second, &answer}) must(hipHostRegister(host->data(), host->size() * sizeof(int), 0));
  int *a = device_array<int>(n), *b = device_array<int>(n), *result = device_array<int>(1);
  hipStream_t work, side;
  must(hipStreamCreate(&work));
  must(hipStreamCreate(&side));
  must(hipMemcpyAsync(a, first.data(), bytes, hipMemcpyHostToDevice, work));
  must(hipMemcpyAsync(b, second.data(), bytes, hipMemcpyHostToDevice, side));
  must(hipStreamSynchronize(side));
  dot<<<1, BLOCK, 0, work>>>(a, b, result, n);
  must(hipMemcpyAsync(answer.data(), result, sizeof(int), hipMemcpyDeviceToHost, work));
  int expected = 0;
  for (int i = 0; i < n; i++) expected += first[i] * second[i];
  must(hipStreamSynchronize(work));
  bool is_wrong = answer[0] != expected;
  for (auto *host : {&first, &second, &answer}) must(hipHostUnregister(host->data()));
  return is_wrong;
}
