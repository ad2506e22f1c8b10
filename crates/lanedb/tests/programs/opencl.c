// Runs the kernels of vadd.cl over 32 work-items in groups of 8. The first argument, if any, is the build options.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

enum { COUNT = 32 };

int main(int argc, char **argv) {
  static char text[4096];
  const char *source = text;
  FILE *file = fopen("vadd.cl", "r");
  if (!file || !fread(text, 1, sizeof text - 1, file)) return 1;

  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL)) return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, argc > 1 ? argv[1] : "", NULL, NULL)) return 3;

  float values[COUNT];
  for (int i = 0; i < COUNT; i++) values[i] = i;
  cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  cl_mem out = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
  cl_kernel vadd = clCreateKernel(program, "vadd", NULL), reverse = clCreateKernel(program, "reverse", NULL);
  int n = 100;
  clSetKernelArg(vadd, 0, sizeof a, &a);
  clSetKernelArg(vadd, 1, sizeof out, &out);
  clSetKernelArg(vadd, 2, sizeof n, &n);
  clSetKernelArg(reverse, 0, sizeof out, &out);
  size_t global = COUNT, local = 8;
  clEnqueueNDRangeKernel(queue, vadd, 1, NULL, &global, &local, 0, NULL, NULL);
  clEnqueueNDRangeKernel(queue, reverse, 1, NULL, &global, &local, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
  printf("%g %g\n", values[0], values[COUNT - 1]);
  return 0;
}
