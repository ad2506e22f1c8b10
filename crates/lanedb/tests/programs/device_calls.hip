// Functions for expressions to call at a wave's stop.
#include <hip/hip_runtime.h>

#define SIDE 8
#define SQUARE(x) ((x) * (x))
#ifndef TUNED
#define TUNED 1
#endif

struct Grid {
  float *cells;
  int width;
  __device__ float &operator()(int row, int column) const { return cells[row * width + column]; }
  __device__ int size() const { return width * width; }
};

struct Stack {
  int items[4], count;
  __device__ void push(int item) { items[count++] = item; }
  __device__ int operator[](int index) const { return items[index]; }
};

struct Wide {
  double parts[20];
};

__device__ int max(int first, char second) { return 1000 * first + second; }
__device__ int where() { return blockIdx.x * 10000 + blockDim.x * 100 + threadIdx.x; }
__device__ float3 scaled(float3 vector, double factor) { return {float(vector.x * factor), vector.y, -vector.z}; }
__device__ Wide widened(double last) { return {{1, 2, [19] = last}}; }
__device__ int length(const char *text) { return *text ? 1 + length(text + 1) : 0; }
__device__ void spoil(float *cell, int *next) { *cell = -1, *next += 1; }
__device__ void spin(int stay) { while (stay) asm volatile(""); }
__device__ void wait() { __syncthreads(); }

__global__ void fill(Grid grid, int *out) {
  __shared__ int tally;
  int row = threadIdx.x / SIDE, column = threadIdx.x % SIDE;
  float3 vector{1, 2, 3};
  Stack stack{};
  stack.push(row);
  tally = 0;
  grid(row, column) = row * 10 + column;
  wait(), spin(0);
  out[threadIdx.x] = stack[0] + grid.size() + max(1, 'a') + where() + length(""); // @filled
  if (!out) spoil(grid.cells, &tally), scaled(vector, widened(0).parts[0]);
}

int main() {
  Grid grid{nullptr, SIDE};
  int *out;
  (void)hipMalloc(&grid.cells, SIDE * SIDE * sizeof(float));
  (void)hipMalloc(&out, 64 * sizeof(int));
  fill<<<2, 64>>>(grid, out);
  return hipDeviceSynchronize();
}
