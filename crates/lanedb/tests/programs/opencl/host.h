// What the OpenCL test programs share: a context on the first platform, and short ways to build and launch.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;

#define EXPECT(value, wanted)                                                                 \
  do {                                                                                        \
    long actual = (long)(value);                                                              \
    if (actual != (long)(wanted)) printf("line %d: %s is %ld\n", __LINE__, #value, actual), exit(1); \
  } while (0)
#define MUST(call) EXPECT(call, CL_SUCCESS)
#define SET(kernel, index, value) MUST(clSetKernelArg(kernel, index, sizeof value, &value))
#define SIZES(...) ((size_t[]){__VA_ARGS__})

static inline void start(void) {
  MUST(clGetPlatformIDs(1, &platform, NULL));
  MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
  MUST(status);
}

static inline cl_program from(const char *source) { return clCreateProgramWithSource(context, 1, &source, NULL, NULL); }

static inline char *log_of(cl_program program) {
  static char log[1 << 14];
  MUST(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
  return log;
}

static inline cl_program build(const char *source, const char *options) {
  cl_program program = from(source);
  if (clBuildProgram(program, 0, NULL, options, NULL, NULL) != CL_SUCCESS) puts(log_of(program)), exit(1);
  return program;
}

static inline cl_program build_file(const char *path) {
  static char source[1 << 16];
  source[fread(source, 1, sizeof source - 1, fopen(path, "r"))] = 0;
  return build(source, "");
}

static inline cl_mem buffer(cl_mem_flags flags, size_t size, void *contents) {
  cl_mem made = clCreateBuffer(context, flags | (contents ? CL_MEM_COPY_HOST_PTR : 0), size, contents, &status);
  MUST(status);
  return made;
}

static inline int element(cl_mem from, size_t index) {
  int value;
  MUST(clEnqueueReadBuffer(queue, from, CL_TRUE, 4 * index, 4, &value, 0, NULL, NULL));
  return value;
}
