// Uses each part of OpenCL's API, and prints its name once all its results are as the specification says.
#include "host.h"

#include <semaphore.h>

static const char *SOURCE =
    "typedef struct { char a; double b; } Pair;\n"
    "inline int twice(int x) { return 2 * x; }\n"
    "kernel void add(global int *restrict to, int n) { to[get_global_id(0)] += twice(n) / SCALE; }\n"
    "kernel void ids(global ulong *to) {\n"
    "  to[0] = get_global_id(0), to[1] = get_global_id(1), to[2] = get_work_dim(), to[3] = get_global_offset(1);\n"
    "}\n"
    "kernel __attribute__((reqd_work_group_size(512, 1, 1)))\n"
    "void sum(global int *to, local char *small, local int *part, Pair pair, float3 v, constant int *none) {\n"
    "  local int total;\n"
    "  int i = get_local_id(0);\n"
    "  part[i] = i;\n"
    "  if (i == 0) total = 0, small[0] = pair.a;\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  atomic_add(&total, part[511 - i]);\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  if (i == 0) *to = total + small[0] + pair.b + v.z + (none == 0);\n"
    "}\n"
    "kernel void say(int n) { printf(\"%s %d %.1f %v2hhd %#v3hlx\\n\", \"kernel\", n, 0.5f, (char2)(-1, 2), (uint3)(10)); }\n";

static cl_program program;
static sem_t called;

static void on_event(cl_event event, cl_int stage, void *seen) { *(int *)seen = stage, sem_post(&called); }
static void on_destroy(cl_mem memory, void *count) { ++*(int *)count; }

static cl_int state(cl_event event) {
  cl_int found;
  MUST(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof found, &found, NULL));
  return found;
}

static void add(cl_command_queue on, cl_program in, cl_mem to, int n, cl_event after, cl_event *event) {
  cl_kernel kernel = clCreateKernel(in, "add", &status);
  SET(kernel, 0, to);
  SET(kernel, 1, n);
  MUST(clEnqueueNDRangeKernel(on, kernel, 1, NULL, SIZES(7), NULL, after != NULL, after ? &after : NULL, event));
  MUST(clReleaseKernel(kernel));
}

static void buffers(void) {
  int host[256], destroyed = 0;
  for (int i = 0; i < 256; i++) host[i] = i;
  cl_mem whole = buffer(0, sizeof host, host), other = buffer(CL_MEM_HOST_READ_ONLY, sizeof host, NULL);
  cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(128, 64), &status);
  add(queue, program, part, 100, NULL, NULL);
  EXPECT(element(whole, 33), 133);
  clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(4, 64), &status);
  EXPECT(status, CL_MISALIGNED_SUB_BUFFER_OFFSET);

  MUST(clEnqueueFillBuffer(queue, other, host, 16, 0, 1008, 0, NULL, NULL));
  EXPECT(element(other, 251), 3);
  MUST(clEnqueueCopyBufferRect(queue, whole, other, SIZES(8, 8, 0), SIZES(0, 0, 0), SIZES(8, 2, 1), 64, 0, 0, 0, 0, NULL, NULL));
  EXPECT(element(other, 3), 147);
  EXPECT(clEnqueueCopyBuffer(queue, whole, part, 120, 0, 16, 0, NULL, NULL), CL_MEM_COPY_OVERLAP);
  EXPECT(clEnqueueWriteBuffer(queue, other, CL_TRUE, 0, 4, host, 0, NULL, NULL), CL_INVALID_OPERATION);

  cl_mem used = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, &status);
  add(queue, program, used, 5, NULL, NULL);
  int *mapped = clEnqueueMapBuffer(queue, used, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 8, 8, 0, NULL, NULL, &status);
  EXPECT(mapped == host + 2 && mapped[0]++ == 7, 1);
  MUST(clEnqueueUnmapMemObject(queue, used, mapped, 0, NULL, NULL));
  EXPECT(element(used, 2), 8);

  MUST(clSetMemObjectDestructorCallback(whole, on_destroy, &destroyed));
  MUST(clReleaseMemObject(whole));
  EXPECT(destroyed, 0);
  MUST(clReleaseMemObject(part));
  EXPECT(destroyed, 1);
  puts("buffers");
}

static void events(void) {
  cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status);
  cl_mem first = buffer(0, 28, (int[7]){0}), second = buffer(0, 28, (int[7]){0});
  cl_event gate = clCreateUserEvent(context, &status), held, free, timed;
  int seen = 99;
  add(loose, program, first, 1, gate, &held);
  add(loose, program, second, 2, NULL, &free);
  MUST(clEnqueueBarrierWithWaitList(loose, 0, NULL, NULL));
  add(loose, program, second, 3, NULL, NULL);
  MUST(clSetEventCallback(held, CL_COMPLETE, on_event, &seen));
  MUST(clWaitForEvents(1, &free));
  EXPECT(element(second, 6), 2);
  EXPECT(state(held), CL_QUEUED);
  MUST(clSetUserEventStatus(gate, CL_COMPLETE));
  MUST(clFinish(loose));
  sem_wait(&called);
  EXPECT(seen, CL_COMPLETE);
  EXPECT(element(first, 0) + 10 * element(second, 0), 51);

  gate = clCreateUserEvent(context, &status);
  add(queue, program, first, 10, gate, &held);
  add(queue, program, first, 100, NULL, &timed);
  MUST(clSetUserEventStatus(gate, -1));
  EXPECT(clWaitForEvents(1, &held), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT(element(first, 0), 101);
  cl_ulong times[4];
  for (int i = 0; i < 4; i++) MUST(clGetEventProfilingInfo(timed, CL_PROFILING_COMMAND_QUEUED + i, 8, times + i, NULL));
  EXPECT(times[0] <= times[1] && times[1] <= times[2] && times[2] < times[3], 1);
  EXPECT(clGetEventProfilingInfo(free, CL_PROFILING_COMMAND_END, 8, times, NULL), CL_PROFILING_INFO_NOT_AVAILABLE);
  MUST(clReleaseCommandQueue(loose));
  puts("events");
}

static void kernels(void) {
  cl_mem out = buffer(0, 32, NULL);
  cl_kernel ids = clCreateKernel(program, "ids", &status), sum = clCreateKernel(program, "sum", &status);
  EXPECT(clEnqueueTask(queue, ids, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
  EXPECT(clSetKernelArg(ids, 0, 4, &out), CL_INVALID_ARG_SIZE);
  SET(ids, 0, out);
  MUST(clEnqueueNDRangeKernel(queue, ids, 2, SIZES(5, 9), SIZES(1, 1), NULL, 0, NULL, NULL));
  EXPECT(1000 * element(out, 0) + 100 * element(out, 2) + 10 * element(out, 4) + element(out, 6), 5929);

  struct { char a; double b; } pair = {1, 20};
  cl_float3 v = {{0, 0, 300}};
  SET(sum, 0, out);
  MUST(clSetKernelArg(sum, 1, 1, NULL) | clSetKernelArg(sum, 2, 2048, NULL) | clSetKernelArg(sum, 5, 8, NULL));
  SET(sum, 3, pair);
  SET(sum, 4, v);
  EXPECT(clEnqueueNDRangeKernel(queue, sum, 1, NULL, SIZES(512), SIZES(64), 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
  MUST(clEnqueueNDRangeKernel(queue, sum, 1, NULL, SIZES(512), SIZES(512), 0, NULL, NULL));
  EXPECT(element(out, 0), 511 * 256 + 322);

  char name[64], type[64], attributes[64];
  cl_uint space;
  MUST(clGetKernelArgInfo(sum, 2, CL_KERNEL_ARG_NAME, 64, name, NULL));
  MUST(clGetKernelArgInfo(sum, 2, CL_KERNEL_ARG_TYPE_NAME, 64, type, NULL));
  MUST(clGetKernelArgInfo(sum, 2, CL_KERNEL_ARG_ADDRESS_QUALIFIER, 4, &space, NULL));
  MUST(clGetKernelInfo(sum, CL_KERNEL_ATTRIBUTES, 64, attributes, NULL));
  EXPECT(space, CL_KERNEL_ARG_ADDRESS_LOCAL);
  printf("%s %s %s\n", type, name, attributes);

  cl_kernel say = clCreateKernel(program, "say", &status);
  SET(say, 0, (int){-3});
  MUST(clEnqueueTask(queue, say, 0, NULL, NULL));
  MUST(clFinish(queue));
}

static void programs(void) {
  cl_mem to = buffer(0, 28, (int[7]){0});
  size_t size;
  MUST(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, 8, &size, NULL));
  const unsigned char *binary = malloc(size);
  MUST(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, &binary, NULL));
  cl_program again = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &status);
  MUST(clBuildProgram(again, 0, NULL, NULL, NULL, NULL));
  add(queue, again, to, 1, NULL, NULL);
  MUST(clReleaseProgram(again));
  binary += 1;
  clCreateProgramWithBinary(context, 1, &device, SIZES(100), &binary, NULL, &status);
  EXPECT(status, CL_INVALID_BINARY);

  cl_program header = from("int thrice(int);\n"), helper = from("int thrice(int x) { return 3 * x; }\n");
  cl_program parts[2] = {from("#include \"sub/thrice.h\"\nkernel void add(global int *to, int n) { to[get_global_id(0)] += thrice(n); }")};
  MUST(clCompileProgram(parts[0], 0, NULL, NULL, 1, &header, (const char *[]){"sub/thrice.h"}, NULL, NULL));
  MUST(clCompileProgram(helper, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  parts[1] = clLinkProgram(context, 0, NULL, "-create-library", 1, &helper, NULL, NULL, &status);
  add(queue, clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, &status), to, 10, NULL, NULL);
  EXPECT(element(to, 6), 31);
  cl_program unlinked = clLinkProgram(context, 0, NULL, NULL, 1, parts, NULL, NULL, &status);
  EXPECT(status == CL_LINK_PROGRAM_FAILURE && strstr(log_of(unlinked), "thrice"), 1);

  cl_program wrong = from("\nkernel void k() { oops; }");
  EXPECT(clBuildProgram(wrong, 0, NULL, "-fplugin=x", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
  EXPECT(clBuildProgram(wrong, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  EXPECT(strstr(log_of(wrong), ":2:19: error: use of undeclared identifier 'oops'") != NULL, 1);
  puts("programs");
}

int main(void) {
  start();
  sem_init(&called, 0, 0);
  program = build(SOURCE, "-D SCALE=2");
  buffers();
  events();
  kernels();
  programs();
}
