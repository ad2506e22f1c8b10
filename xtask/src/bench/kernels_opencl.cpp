// The five kernels of kernels.hip in OpenCL. The argument is how many rounds to take the best of. Prints a row for each
// kernel: its name, its time, and the sum of its results.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

constexpr size_t N = 1 << 22, SIDE = 512, TILE = 16, GROUP = 256;

const char *source = R"(
enum { SIDE = 512, TILE = 16, GROUP = 256 };

kernel void axpy(global const float *x, global float *y) {
  int i = get_global_id(0);
  y[i] = 3 * x[i] + 1;
}

kernel void matmul(global const float *a, global float *c) {
  local float left[TILE][TILE], right[TILE][TILE];
  int tx = get_local_id(0), ty = get_local_id(1), row = get_global_id(1), col = get_global_id(0);
  float sum = 0;
  for (int t = 0; t < SIDE; t += TILE) {
    left[ty][tx] = a[row * SIDE + t + tx];
    right[ty][tx] = a[(t + ty) * SIDE + col];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += left[ty][k] * right[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * SIDE + col] = sum;
}

kernel void reduce(global const float *x, global float *sums) {
  local float part[GROUP];
  int own = get_local_id(0);
  part[own] = x[get_global_id(0)];
  for (int step = GROUP / 2; step; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < step) part[own] += part[own + step];
  }
  if (own == 0) sums[get_group_id(0)] = part[0];
}

kernel void collatz(global const float *unused, global float *all) {
  int steps = 0;
  for (ulong n = get_global_id(0) + 1; n != 1; ++steps) n = n & 1 ? 3 * n + 1 : n / 2;
  all[get_global_id(0)] = steps;
}

kernel void blur(global const float *x, global float *y) {
  int i = get_global_id(0), row = i / 2048, col = i % 2048;
  float sum = 0;
  for (int dy = -2; dy <= 2; ++dy)
    for (int dx = -2; dx <= 2; ++dx) sum += x[((row + dy) & 2047) * 2048 + ((col + dx) & 2047)];
  y[i] = sum;
})";

void check(cl_int status, int line = __builtin_LINE()) {
  if (status == CL_SUCCESS) return;
  std::printf("line %d: OpenCL error %d\n", line, status);
  std::exit(1);
}

int main(int, char **arguments) {
  std::vector<float> x(N), got(N);
  for (unsigned i = 0; i < N; ++i) x[i] = i * 2654435761u >> 29;

  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, N * 4, x.data(), nullptr);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, N * 4, nullptr, nullptr);

  auto time = [&](const char *name, std::vector<size_t> grid, std::vector<size_t> group, size_t outputs) {
    cl_kernel kernel = clCreateKernel(program, name, nullptr);
    check(clSetKernelArg(kernel, 0, sizeof in, &in));
    check(clSetKernelArg(kernel, 1, sizeof out, &out));
    double best = 1e9;
    for (int rounds = std::atoi(arguments[1]); rounds; --rounds) {
      auto start = std::chrono::steady_clock::now();
      check(clEnqueueNDRangeKernel(queue, kernel, grid.size(), nullptr, grid.data(), group.data(), 0, nullptr, nullptr));
      check(clFinish(queue));
      best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, outputs * 4, got.data(), 0, nullptr, nullptr));
    std::printf("%s %g %.0f\n", name, best, std::accumulate(got.begin(), got.begin() + outputs, 0.0));
  };
  time("axpy", {N}, {GROUP}, N);
  time("matmul", {SIDE, SIDE}, {TILE, TILE}, SIDE * SIDE);
  time("reduce", {N}, {GROUP}, N / GROUP);
  time("collatz", {N / 16}, {GROUP}, N / 16);
  time("blur", {N}, {GROUP}, N);
}
