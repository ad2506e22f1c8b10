// A kernel whose source is a string, on whichever platform comes first.
#include "host.h"

int main(void) {
  start();
  char name[256];
  MUST(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
  puts(name);
  cl_program program = build(
      "kernel void mirror(global int *out, local float2 *pairs) {\n"
      "  local int tile[8];\n"
      "  int t = get_local_id(0);\n"
      "  tile[t] = get_global_id(0);\n"
      "  pairs[t] = (float2)(t, -t);\n"
      "  barrier(CLK_LOCAL_MEM_FENCE);\n"
      "  out[get_global_id(0) - 100] = tile[7 - t];\n"
      "}\n", "");
  cl_kernel kernel = clCreateKernel(program, "mirror", &status);
  cl_mem out = buffer(0, 128, NULL);
  SET(kernel, 0, out);
  MUST(clSetKernelArg(kernel, 1, 64, NULL));
  MUST(clEnqueueNDRangeKernel(queue, kernel, 1, SIZES(100), SIZES(32), SIZES(8), 0, NULL, NULL));
  printf("%d\n", element(out, 0));
}
