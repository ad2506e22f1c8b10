// Runs the kernels of bugs.cl that its arguments name, or makes one of the host's mistakes.
#include "host.h"

int main(int count, char **names) {
  start();
  cl_program program = build_file("bugs.cl");
  cl_mem in = buffer(CL_MEM_READ_ONLY, 512, (int[128]){0}), whole = buffer(0, 1024, NULL);
  cl_mem out = clCreateSubBuffer(whole, CL_MEM_WRITE_ONLY, CL_BUFFER_CREATE_TYPE_REGION, SIZES(128, 512), &status);
  for (int i = 1; i < count; i++) {
    int is_unordered = !strcmp(names[i], "unordered"), is_released = !strcmp(names[i], "released");
    cl_kernel kernel = clCreateKernel(program, is_unordered || is_released ? "right" : names[i], &status);
    SET(kernel, 0, in);
    SET(kernel, 1, out);
    MUST(clSetKernelArg(kernel, 2, 128, NULL) | clSetKernelArg(kernel, 3, 128, NULL));
    if (is_unordered) queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status);
    if (is_released) clReleaseMemObject(in);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(128), SIZES(32), 0, NULL, NULL); // @launch
    if (is_unordered) element(out, 5);
    MUST(clFinish(queue));
  }
}
