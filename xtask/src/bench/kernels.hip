// Five kernels, each timed on the GPU and as plain single-threaded C++, with the results compared.
// The argument is how many rounds to take the best of. Prints a row for each kernel: its name, its time, the sum of
// its results, and the time of the C++.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

constexpr int N = 1 << 22, SIDE = 512, TILE = 16, GROUP = 256;

__global__ void axpy(const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 3 * x[i] + 1;
}

__global__ void matmul(const float *a, float *c) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < SIDE; t += TILE) {
    left[ty][tx] = a[row * SIDE + t + tx];
    right[ty][tx] = a[(t + ty) * SIDE + col];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  c[row * SIDE + col] = sum;
}

__global__ void reduce(const float *x, float *sums) {
  __shared__ float part[GROUP];
  part[threadIdx.x] = x[blockIdx.x * GROUP + threadIdx.x];
  for (int step = GROUP / 2; step; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = part[0];
}

__host__ __device__ float collatz_steps(unsigned start) {
  int steps = 0;
  for (unsigned long long n = start + 1; n != 1; ++steps) n = n & 1 ? 3 * n + 1 : n / 2;
  return steps;
}

__global__ void collatz(const float *, float *steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  steps[i] = collatz_steps(i);
}

__host__ __device__ float blurred(const float *x, int row, int col) {
  float sum = 0;
  for (int dy = -2; dy <= 2; ++dy)
    for (int dx = -2; dx <= 2; ++dx) sum += x[((row + dy) & 2047) * 2048 + ((col + dx) & 2047)];
  return sum;
}

__global__ void blur(const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = blurred(x, i / 2048, i % 2048);
}

void must(hipError_t status) {
  if (status == hipSuccess) return;
  std::puts(hipGetErrorName(status));
  std::exit(1);
}

template <class Work> double best_of(int rounds, Work work) {
  double best = 1e9;
  for (int round = 0; round < rounds; ++round) {
    auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

int main(int, char **arguments) {
  std::vector<float> x(N), want(N), got(N);
  for (unsigned i = 0; i < N; ++i) x[i] = i * 2654435761u >> 29; // small integers: sums are exact
  float *in, *out;
  must(hipMalloc(&in, N * 4));
  must(hipMalloc(&out, N * 4));
  must(hipMemcpy(in, x.data(), N * 4, hipMemcpyHostToDevice));

  int rounds = std::atoi(arguments[1]), wrong = 0;
  auto compare = [&](const char *name, auto kernel, dim3 grid, dim3 group, int outputs, auto plain) {
    must(hipMemset(out, 0xff, N * 4));
    double gpu = best_of(rounds, [&] {
      kernel<<<grid, group>>>(in, out);
      must(hipDeviceSynchronize());
    });
    double cpu = best_of(rounds, plain);
    must(hipMemcpy(got.data(), out, outputs * 4, hipMemcpyDeviceToHost));
    bool same = std::equal(got.begin(), got.begin() + outputs, want.begin());
    double sum = std::accumulate(got.begin(), got.begin() + outputs, 0.0);
    std::printf("%s %g %.0f %g%s\n", name, gpu, sum, cpu, same ? "" : " WRONG");
    wrong += !same;
  };
  compare("axpy", axpy, N / GROUP, GROUP, N, [&] {
    for (int i = 0; i < N; ++i) want[i] = 3 * x[i] + 1;
  });
  compare("matmul", matmul, dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE), SIDE * SIDE, [&] {
    for (int row = 0; row < SIDE; ++row)
      for (int col = 0; col < SIDE; ++col) {
        float sum = 0;
        for (int k = 0; k < SIDE; ++k) sum += x[row * SIDE + k] * x[k * SIDE + col];
        want[row * SIDE + col] = sum;
      }
  });
  compare("reduce", reduce, N / GROUP, GROUP, N / GROUP, [&] {
    for (int group = 0; group < N / GROUP; ++group) {
      float sum = 0;
      for (int i = 0; i < GROUP; ++i) sum += x[group * GROUP + i];
      want[group] = sum;
    }
  });
  compare("collatz", collatz, N / 16 / GROUP, GROUP, N / 16, [&] {
    for (int i = 0; i < N / 16; ++i) want[i] = collatz_steps(i);
  });
  compare("blur", blur, N / GROUP, GROUP, N, [&] {
    for (int i = 0; i < N; ++i) want[i] = blurred(x.data(), i / 2048, i % 2048);
  });
  must(hipFree(in));
  must(hipFree(out));
  return wrong;
}
