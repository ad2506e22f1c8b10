#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "family.h"

// CUDA doesn't say which NaN a result is.
#define SMALL(...) t.record(#__VA_ARGS__, float(__VA_ARGS__))
#define PAIR(...) t.record(#__VA_ARGS__, double(__low2float(__VA_ARGS__)) * 65536 + __high2float(__VA_ARGS__))
#define FROM(name, x) SMALL(name##_rn(x)), SMALL(name##_rz(x)), SMALL(name##_ru(x)), SMALL(name##_rd(x))

template <class One, class Two> __device__ void arithmetic(Thread &t) {
  const One a = t.f[0], b = t.f[1], c = t.f[2];
  const Two p(a, b), q(c, a);
  SMALL(a + b), SMALL(a - b), SMALL(a * b), SMALL(-a), SMALL(__habs(a)), SMALL(__hfma(a, b, c)), SMALL(One(t.d[0]));
  SMALL(__hmax(a, b)), SMALL(__hmin(a, b)), SMALL(__hmax_nan(a, b)), SMALL(__hadd_sat(a, b)),
      SMALL(__hfma_relu(a, b, c));
  SMALL(hceil(a)), SMALL(hrint(a)), SMALL(__shfl_xor_sync(~0u, a, 1));
  RECORD(a < b), RECORD(a != b), RECORD(__hne(a, b)), RECORD(__hgeu(a, b)), RECORD(__hisinf(a)), RECORD(__hbgt2(p, q));
  RECORD(__hle2_mask(p, q)), PAIR(p * q), PAIR(__hfma2(p, q, p)), PAIR(__heq2(p, q)), PAIR(__lowhigh2highlow(p));
}

__global__ void small_floats(Table *table) {
  Thread t(table);
  const float f = t.f[0];
  const int i = int(t.u[0]) >> t.index % 20;
  FROM(__float2half, f), FROM(__int2half, i), FROM(__ull2half, t.wide[0]), SMALL(__ushort_as_half(t.u[0]));
  ROUNDED(__half2int, f), ROUNDED(__half2ushort, f), ROUNDED(__half2ll, f);
  arithmetic<__half, __half2>(t);
  FROM(__float2bfloat16, f), FROM(__int2bfloat16, i), FROM(__ull2bfloat16, t.wide[0]);
  ROUNDED(__bfloat162int, f), ROUNDED(__bfloat162ull, f);
  arithmetic<__nv_bfloat16, __nv_bfloat162>(t);
  SMALL(__nv_fp8_e4m3(f)), SMALL(__nv_fp8_e5m2(f)), SMALL(__nv_fp8_e4m3(f / 64)), SMALL(__nv_fp8_e5m2(i));
  SMALL(__half(__nv_cvt_fp8_to_halfraw(t.index, __NV_E4M3))),
      SMALL(__half(__nv_cvt_fp8_to_halfraw(t.index, __NV_E5M2)));
  RECORD(__nv_cvt_float_to_fp8(i, __NV_NOSAT, __NV_E5M2)), SMALL(float4(__nv_fp8x4_e4m3(make_float4(1, 2, f, 4))).z);
}

FAMILY(small_floats) {
  tabulate(small_floats);
  unsigned hash = 0;
  for (unsigned bits = 0; bits < 0x7f800000; bits += 0x1f000) {
    float x;
    memcpy(&x, &bits, 4);
    const float back = __half2float(__float2half(-x));
    hash = hash * 31 + __half_as_ushort(__float2half(back)) + __bfloat16_as_ushort(__float2bfloat16(x));
  }
  printf("%08x on the host\n", hash);
}
