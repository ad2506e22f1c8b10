// Five everyday kernels. Each line has a kernel's name and its seconds, and every result is tested.
#include "host.h"
#include <time.h>

// That of the product's matrices. The other kernels have 16 times as many work-items as it.
#ifndef SIDE
#define SIDE 128
#endif
#define WIDTH (4 * SIDE)
#define COUNT (WIDTH * WIDTH)
#define TEXT(...) #__VA_ARGS__

static const char source[] = TEXT(
    kernel void scale(global const int *in, global int *out) {
      int i = get_global_id(0);
      out[i] = 3 * in[i] + out[i];
    }

    kernel void stencil(global const int *in, global int *out) {
      int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0), i = y * side + x;
      if (x > 0 && y > 0 && x < side - 1 && y < side - 1) out[i] = in[i - 1] + in[i + 1] + in[i - side] + in[i + side];
    }

    kernel void product(global const int *in, global int *out) {
      local int a[16][16], b[16][16];
      int x = get_local_id(0), y = get_local_id(1), side = get_global_size(0), sum = 0;
      int column = get_global_id(0), row = get_global_id(1);
      for (int start = 0; start < side; start += 16) {
        a[y][x] = in[row * side + start + x];
        b[y][x] = in[(start + y) * side + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += a[y][k] * b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      out[row * side + column] = sum;
    }

    kernel void reduce(global const int *in, global int *out) {
      local int part[256];
      int t = get_local_id(0);
      part[t] = in[get_global_id(0)];
      for (int step = 128; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step) part[t] += part[t + step];
      }
      if (t == 0) out[get_group_id(0)] = part[0];
    }

    kernel void histogram(global const int *in, global int *out) {
      local int bins[256];
      int t = get_local_id(0);
      bins[t] = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_inc(&bins[in[get_global_id(0)]]);
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_add(&out[t], bins[t]);
    });

static int numbers[COUNT], zeros[COUNT];
static cl_program program;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Times a kernel, and gives one element of its result.
static int run(const char *name, int dimensions, size_t *items, size_t *group, size_t index) {
  cl_kernel kernel = clCreateKernel(program, name, &status);
  cl_mem in = buffer(CL_MEM_READ_ONLY, sizeof numbers, numbers), out = buffer(0, sizeof zeros, zeros);
  SET(kernel, 0, in);
  SET(kernel, 1, out);
  double start = now();
  MUST(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, items, group, 0, NULL, NULL));
  MUST(clFinish(queue));
  printf("%s %f\n", name, now() - start);
  return element(out, index);
}

int main(void) {
  int corner = 0, sum = 0, sevens = 0;
  for (int i = 0; i < COUNT; i++) numbers[i] = rand() % 256, sevens += numbers[i] == 7;
  for (int k = 0; k < SIDE; k++) corner += numbers[k] * numbers[k * SIDE];
  for (int i = 0; i < 256; i++) sum += numbers[i];
  start();
  program = build(source, "");
  EXPECT(run("scale", 1, SIZES(COUNT), SIZES(256), 5), 3 * numbers[5]);
  int neighbours = numbers[WIDTH] + numbers[WIDTH + 2] + numbers[1] + numbers[2 * WIDTH + 1];
  EXPECT(run("stencil", 2, SIZES(WIDTH, WIDTH), SIZES(16, 16), WIDTH + 1), neighbours);
  EXPECT(run("product", 2, SIZES(SIDE, SIDE), SIZES(16, 16), 0), corner);
  EXPECT(run("reduce", 1, SIZES(COUNT), SIZES(256), 0), sum);
  EXPECT(run("histogram", 1, SIZES(COUNT), SIZES(256), 7), sevens);
}
