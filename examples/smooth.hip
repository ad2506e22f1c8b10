// Smooths a signal: each sample becomes the mean of itself and its two neighbours. It has a bug.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int SAMPLES = 1024, BLOCK = 256;

__global__ void smooth(const float *in, float *out) {
  // The block's own samples, with one more on each side.
  __shared__ float tile[BLOCK + 2];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int t = threadIdx.x + 1;
  tile[t] = in[i];
  if (t == 1) tile[0] = in[max(i - 1, 0)];
  if (t == BLOCK) tile[BLOCK + 1] = in[min(i + 1, BLOCK - 1)];
  __syncthreads();
  float sum = tile[t - 1] + tile[t] + tile[t + 1];
  out[i] = sum / 3;
}

void must(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "%s\n", hipGetErrorString(status));
  std::exit(2);
}

int main() {
  // A straight line, which smoothing must leave as it is but for its ends.
  std::vector<float> signal(SAMPLES), result(SAMPLES);
  for (int i = 0; i < SAMPLES; ++i) signal[i] = 3 * i;

  float *in, *out;
  must(hipMalloc(&in, SAMPLES * sizeof(float)));
  must(hipMalloc(&out, SAMPLES * sizeof(float)));
  must(hipMemcpy(in, signal.data(), SAMPLES * sizeof(float), hipMemcpyHostToDevice));
  smooth<<<SAMPLES / BLOCK, BLOCK>>>(in, out);
  must(hipMemcpy(result.data(), out, SAMPLES * sizeof(float), hipMemcpyDeviceToHost));

  int wrong = 0;
  for (int i = 1; i < SAMPLES - 1; ++i) {
    if (result[i] == signal[i]) continue;
    std::printf("sample %d is %g, and should be %g\n", i, result[i], signal[i]);
    ++wrong;
  }
  return wrong != 0;
}
