// Runs the kernels of rules.cl that its arguments name, or uses the host's memory rightly or wrongly.
#include "host.h"

static cl_program program;
static cl_mem data;

static void launch(const char *name) {
  cl_kernel kernel = clCreateKernel(program, name, &status);
  SET(kernel, 0, data);
  MUST(clSetKernelArg(kernel, 1, 512, NULL));
  MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(128), SIZES(128), 0, NULL, NULL));
}

static int *map(cl_bool blocks, cl_map_flags flags, size_t offset) {
  return clEnqueueMapBuffer(queue, data, blocks, flags, offset, 64, 0, NULL, NULL, &status); // @map
}

static void use_host_memory(int waits) {
  volatile int *numbers = calloc(256, 4), *mapped = map(CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0);
  if (waits) MUST(clFinish(queue));
  mapped[1] += 1; // @mapped
  MUST(clEnqueueUnmapMemObject(queue, data, (void *)mapped, 0, NULL, NULL));
  cl_event read;
  MUST(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, 512, (void *)numbers, 0, NULL, &read)); // @read
  numbers[128] = 0;
  if (waits) MUST(clWaitForEvents(1, &read));
  numbers[200] = numbers[1]; // @early
  MUST(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, 512, (void *)numbers, 0, NULL, NULL));
  MUST(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, 1024, (void *)numbers, 0, NULL, NULL));
  free((void *)numbers);
}

int main(int count, char **names) {
  start();
  program = build_file("rules.cl");
  for (int i = 1; i < count; i++) {
    data = buffer(0, 1024, (int[256]){0});
    if (!strcmp(names[i], "waits") || !strcmp(names[i], "hurries")) {
      use_host_memory(names[i][0] == 'w');
    } else if (!strcmp(names[i], "still_mapped")) {
      map(CL_TRUE, CL_MAP_WRITE, 64);
      launch("right");
      element(data, 16);
    } else {
      launch(names[i]);
    }
    MUST(clFinish(queue));
  }
}
