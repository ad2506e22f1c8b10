#include "family.h"

__global__ void rounding(Table *table) {
  Thread t(table);
  const float a = t.f[0], b = t.f[1], c = t.f[2];
  const double x = t.d[0], y = t.d[1], z = t.d[2];
  ROUNDED(__fadd, a, b), ROUNDED(__fsub, a, b), ROUNDED(__fmul, a, b), ROUNDED(__fdiv, a, b), ROUNDED(__fmaf, a, b, c);
  ROUNDED(__dadd, x, y), ROUNDED(__dsub, x, y), ROUNDED(__dmul, x, y), ROUNDED(__ddiv, x, y), ROUNDED(__fma, x, y, z);
  ROUNDED(__frcp, a), ROUNDED(__fsqrt, a), ROUNDED(__drcp, x), ROUNDED(__dsqrt, x), ROUNDED(__double2float, x);
  ROUNDED(__float2int, a), ROUNDED(__float2uint, a), ROUNDED(__float2ll, a), ROUNDED(__float2ull, a);
  ROUNDED(__double2int, x), ROUNDED(__double2uint, x), ROUNDED(__double2ll, x), ROUNDED(__double2ull, x);
  ROUNDED(__int2float, t.u[0]), ROUNDED(__uint2float, t.u[0]), ROUNDED(__ll2float, t.wide[0]),
      ROUNDED(__ull2float, t.wide[0]);
  ROUNDED(__ll2double, t.wide[0]), ROUNDED(__ull2double, t.wide[0]);
  RECORD(__frsqrt_rn(a)), RECORD(__saturatef(a)), RECORD(__fadd_rn(__fmul_rn(b, c), a)), RECORD(a / b),
      RECORD(sqrtf(a));
  RECORD(int(a)), RECORD(unsigned(a)), RECORD(min(a, 1.f)), RECORD(__hiloint2double(t.u[0], t.u[1]));
}

FAMILY(rounding) { tabulate(rounding); }
