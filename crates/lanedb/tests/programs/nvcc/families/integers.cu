#include "family.h"

__global__ void integers(Table *table) {
  Thread t(table);
  const unsigned a = t.u[0], b = t.u[1], c = t.u[2];
  const int i = a, j = b, k = c;
  const Bits x = t.wide[0], y = t.wide[1];
  RECORD(__popc(a)), RECORD(__popcll(x)), RECORD(__clz(a)), RECORD(__clzll(x)), RECORD(__ffs(a)), RECORD(__ffsll(x));
  RECORD(__brev(a)), RECORD(__brevll(x)), RECORD(__byte_perm(a, b, c & 0x7777)), RECORD(__byte_perm(a, b, c));
  RECORD(__mul24(a, b)), RECORD(__umul24(a, b)), RECORD(__mulhi(a, b)), RECORD(__umulhi(a, b));
  RECORD(__mul64hi(x, y)), RECORD(__umul64hi(x, y)), RECORD(__sad(a, b, c)), RECORD(__usad(a, b, c));
  RECORD(__hadd(i, j)), RECORD(__rhadd(a, b)), RECORD(__uhadd(a, b)), RECORD(__urhadd(a, b));
  RECORD(__funnelshift_l(a, b, c)), RECORD(__funnelshift_lc(a, b, c)), RECORD(__funnelshift_r(a, b, c));
  RECORD(__funnelshift_rc(a, b, c)), RECORD(__fns(a, b % 32, k % 8)), RECORD(min(i, b)), RECORD(max(x, y));
  RECORD(__dp4a(a, b, c)), RECORD(__dp4a(i, j, k)), RECORD(__dp2a_lo(a, b, c)), RECORD(__dp2a_hi(i, j, k));
}

#define WIDTHS(name, ...) t.record(#name "2", name##2(__VA_ARGS__)), t.record(#name "4", name##4(__VA_ARGS__))
#define SIGNS(name) WIDTHS(name##s, a, b), WIDTHS(name##u, a, b)

__global__ void simd(Table *table) {
  Thread t(table);
  const unsigned a = t.u[0], b = t.u[1], c = t.u[2];
  bool high, low;
  WIDTHS(__vabs, a), WIDTHS(__vabsss, a), WIDTHS(__vneg, a), WIDTHS(__vnegss, a), WIDTHS(__vadd, a, b),
      WIDTHS(__vsub, a, b);
  WIDTHS(__vaddss, a, b), WIDTHS(__vaddus, a, b), WIDTHS(__vsubss, a, b), WIDTHS(__vsubus, a, b),
      WIDTHS(__vhaddu, a, b);
  WIDTHS(__vcmpeq, a, b), WIDTHS(__vcmpne, a, b), WIDTHS(__vseteq, a, b), WIDTHS(__vsetne, a, b);
  SIGNS(__vavg), SIGNS(__vabsdiff), SIGNS(__vmin), SIGNS(__vmax), SIGNS(__vsad), SIGNS(__vcmplt), SIGNS(__vsetge);
  RECORD(__vimax3_s16x2_relu(a, b, c)), RECORD(__viaddmin_u16x2(a, b, c)), RECORD(__viaddmax_s32_relu(a / 4, b / 4, c));
  RECORD(__vibmax_s16x2(a, b, &high, &low)), RECORD(high * 2 + low), RECORD(__vibmin_u32(a, b, &low)), RECORD(low);
}

FAMILY(integers) { tabulate(integers), tabulate(simd); }
