// A kernel in the style of a simulation: templates, lambdas, nested structs, vector types and several memories.
#include "must.h"
#include <hip/hip_fp16.h>

namespace sim {
enum class Phase : unsigned char { solid, liquid, gas };

template <typename T, int N> struct Vec {
  T v[N];
  __device__ T &operator[](int i) { return v[i]; }
  __device__ T dot(const Vec &other) const {
    T sum = 0;
    for (int i = 0; i < N; i++) sum += v[i] * other.v[i];
    return sum; // @dot
  }
};

struct Body { float3 position; __half mass; Phase phase; };
struct Particle : Body { Vec<double, 2> velocity; unsigned alive : 1, age : 7; };
struct Params { float step; int2 cells; Vec<float, 3> gravity; };

__constant__ Params params = {0.5f, {8, 4}, {{0, -9.75f, 1}}};
static __device__ const char label[] = "dust";
constexpr int TILE = 64;

template <typename F> __device__ float apply(F f, float x) { return f(x); }

__device__ float energy(Particle p, const float &scale, float *scratch) {
  float kinetic = p.velocity.dot(p.velocity) * __half2float(p.mass);
  scratch[0] = kinetic;
  return kinetic * scale; // @energy
}

template <typename T, int Width> __global__ void advance(Particle *all, T *out, Params given, int n) {
  extern __shared__ float spare[];
  __shared__ float4 tile[TILE];
  __shared__ int count;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Particle &mine = all[i];
  mine = {{{1.f * i, 2, 3}, __float2half(1.5f), Phase::gas}, {{0.5 * i, 2}}, 1, unsigned(i)};
  Particle copy = mine;
  auto [cx, cy] = Vec<int, 2>{{i, -i}}.v;
  __half2 both = __floats2half2_rn(0.25f, i);
  uchar4 colour = make_uchar4(1, 2, 3, i);
  T local[Width] = {};
  float4 &slot = tile[threadIdx.x];
  slot = make_float4(i, given.step, params.gravity.v[1], label[0]);
  spare[threadIdx.x] = i + 0.5f; // @spare
  count = n;
  __syncthreads();
  float bias = spare[(threadIdx.x + 1) % TILE];
  auto shifted = [&, n](float x) {
    float y = x * bias + n + copy.age + slot.y;
    return y; // @lambda
  };
  auto twice = [=](auto x) {
    return x + x + i; // @generic
  };
  float scratch[2] = {};
  for (int k = 0; k < Width; k++) local[k] = apply(shifted, k) + twice(k);
  float e = energy(copy, bias, scratch);
  out[i] = local[i % Width] + e + cx + cy + __high2float(both) + colour.w + count + scratch[0]; // @end
}
} // namespace sim

int main() {
  sim::Particle *all;
  float *out;
  must(hipMalloc(&all, 128 * sizeof *all));
  must(hipMalloc(&out, 128 * sizeof *out));
  sim::advance<float, 3><<<2, 64, 64 * sizeof(float)>>>(all, out, {0.25f, {1, 2}, {{3, 4, 5}}}, 128);
  must(hipDeviceSynchronize());
}
