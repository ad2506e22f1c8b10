// A kernel with a variable in each of the GPU's memories, on a grid of two dimensions whose groups fill a wave and a half.
#include "must.h"

struct Range {
  int low, high;
  float step;
  __device__ bool holds(int value) const {
    return value >= low && value < high; // @method
  }
};

enum class Mode { Copy, Scale };

__constant__ int primes[4] = {2, 3, 5, 7};
__device__ double offset = 0.25;

template <typename T, int Copies> __device__ T repeated(T value) {
  T total = value * Copies;
  return total; // @template
}

__global__ void fill(float *out, Range range, Mode mode, const char *label) {
  __shared__ float tile[6][16];
  constexpr int width = 16;
  int id = threadIdx.y * width + threadIdx.x;
  int own[3] = {id, id * 2, id * 3};
  int *second = &own[1];
  float4 colour = make_float4(id, 0.5f, 0.25f, 1);
  _Float16 small = 1.5f;
  tile[threadIdx.y][threadIdx.x] = id * range.step;
  __syncthreads();
  auto shifted = [&](int by) {
    return id + by; // @lambda
  };
  float result = tile[0][1] + *second + colour.y + float(small); // @ready
  if (id % 4 == 1) {
    result += shifted(primes[1]); // @branch
  }
  if (range.holds(id) && mode == Mode::Scale) result = repeated<float, 3>(result);
  out[(blockIdx.y * gridDim.x + blockIdx.x) * 96 + id] = result + offset + label[0];
}

int main() {
  float *out, first[2];
  char *label;
  must(hipMalloc(&out, 4 * 96 * sizeof(float)));
  must(hipMalloc(&label, 5));
  must(hipMemcpy(label, "tile", 5, hipMemcpyHostToDevice));
  fill<<<dim3(2, 2), dim3(16, 6)>>>(out, Range{0, 8, 0.5f}, Mode::Scale, label);
  must(hipMemcpy(first, out, sizeof first, hipMemcpyDeviceToHost));
  std::printf("%g %g\n", first[0], first[1]); // @host
}
