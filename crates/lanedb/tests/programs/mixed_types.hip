// A kernel that passes values of many types to functions that are not inlined.
#include "must.h"
#include <hip/hip_fp16.h>
#include <hip/hip_bf16.h>

struct Dims { int m, n; long stride; bool transposed; };
template <typename T> struct View { T *data; int rows; short cols; __device__ T &at(int r) const { return data[r * cols]; } };
struct Big { double a[10]; };

__device__ __attribute__((noinline)) float mix(float4 quad, Dims dims, __half h, const double &ref, long wide, bool flag) {
  float part = quad.x + quad.w * dims.n + __half2float(h);
  double full = part * ref + wide + dims.stride;
  return flag ? full : part; // @mixed
}

__device__ __attribute__((noinline)) Big fill(Big in, char tag) {
  Big made = in;
  made.a[1] = tag;
  return made;
}

__device__ int zero;

template <typename T> __global__ void combine(View<T> view, Dims dims, double alpha, float2 bias, Big big) {
  const int t = threadIdx.x + zero;
  float4 quad = make_float4(t, t + 0.5f, t * 2, t * 3);
  __half h = __float2half(t + 0.25f);
  __half2 h2 = __floats2half2_rn(t, t + 1);
  __hip_bfloat16 b = __float2bfloat16(t + 2.f);
  double scaled = alpha * t;
  long wide = t * 5000000000L;
  unsigned long mask = __ballot(t & 1);
  bool flag = t > 1;
  signed char tiny = -t;
  int pair[2] = {t + 10, t + 20};
  T &cell = view.at(t);
  auto add = [&](float v) { float inner = v + bias.y + pair[1]; return inner; };
  float mixed = mix(quad, dims, h, scaled, wide, flag); // @call
  Big filled = fill(big, 'A' + t);
  float added = add(mixed);
  cell = added + __high2float(h2) + __bfloat162float(b) + (mask >> t) + tiny + pair[0] + quad.y + quad.z +
         filled.a[1] + filled.a[t & 7] + wide + flag;
}

int main() {
  float *p;
  must(hipMalloc(&p, 4096));
  combine<float><<<1, 8>>>({p, 7, 2}, {3, 4, 1L << 33, true}, 1.5, {6, 7}, {{1, 2, 3}});
  must(hipDeviceSynchronize());
}
