// The tiled matrix product of kernels.hip in OpenCL, timed beside plain C++. The arguments are the side and how many
// rounds to take the best of. Prints the same kind of row.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

const char *source = R"(
#define TILE 16
kernel void matmul(global const float *a, global float *c, int side) {
  local float left[TILE][TILE], right[TILE][TILE];
  int tx = get_local_id(0), ty = get_local_id(1), row = get_global_id(1), col = get_global_id(0);
  float sum = 0;
  for (int t = 0; t < side; t += TILE) {
    left[ty][tx] = a[row * side + t + tx];
    right[ty][tx] = a[(t + ty) * side + col];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += left[ty][k] * right[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * side + col] = sum;
})";

void check(cl_int status, int line = __builtin_LINE()) {
  if (status == CL_SUCCESS) return;
  std::printf("line %d: OpenCL error %d\n", line, status);
  std::exit(1);
}

template <class Work> double least_seconds(int rounds, Work work) {
  std::vector<double> times;
  while (rounds--) {
    auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return *std::min_element(times.begin(), times.end());
}

int main(int, char **arguments) {
  const int side = std::atoi(arguments[1]), rounds = std::atoi(arguments[2]);
  std::vector<float> x(side * side), want(x.size()), got(x.size());
  for (unsigned i = 0; i < x.size(); ++i) x[i] = i * 2654435761u >> 29;
  const size_t bytes = x.size() * sizeof(float), grid[] = {size_t(side), size_t(side)}, group[] = {16, 16};

  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "matmul", nullptr);
  cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, x.data(), nullptr);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, nullptr, nullptr);
  check(clSetKernelArg(kernel, 0, sizeof in, &in));
  check(clSetKernelArg(kernel, 1, sizeof out, &out));
  check(clSetKernelArg(kernel, 2, sizeof side, &side));

  double theirs = least_seconds(rounds, [&] {
    check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, grid, group, 0, nullptr, nullptr));
    check(clFinish(queue));
  });
  double plain = least_seconds(3, [&] {
    for (int row = 0; row < side; ++row)
      for (int col = 0; col < side; ++col) {
        float sum = 0;
        for (int k = 0; k < side; ++k) sum += x[row * side + k] * x[k * side + col];
        want[row * side + col] = sum;
      }
  });
  check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, got.data(), 0, nullptr, nullptr));
  std::printf("matmul %g %g%s\n", theirs, plain, got == want ? "" : " WRONG");
  return got != want;
}
