// The device's math library against the host's long double, within the errors that OpenCL states and OCML keeps to.
#include "differential.h"

#include <math.h>

// Each has its limit in units in the last place.
#define FUNCTIONS(X)                                                                                                   \
  X(4, sin(a)) X(4, cos(a)) X(5, tan(a)) X(4, asin(a)) X(4, acos(a)) X(5, atan(a)) X(6, atan2(a, b)) X(4, sinh(a))     \
  X(4, cosh(a)) X(5, tanh(a)) X(4, asinh(a)) X(4, acosh(a)) X(5, atanh(a)) X(3, exp(a)) X(3, exp2(a)) X(3, expm1(a))   \
  X(3, log(a)) X(3, log2(a)) X(3, log10(a)) X(2, log1p(a)) X(16, pow(a, b)) X(0.5, sqrt(a)) X(2, cbrt(a))              \
  X(4, hypot(a, b)) X(16, erf(a)) X(16, erfc(a)) X(16, tgamma(fabs(a))) X(0, fmod(a, b)) X(0, remainder(a, b))         \
  X(0.5, fdim(a, b)) X(0, logb(a)) X(0.5, ldexp(a, b > 0 ? 37 : -100)) X(0, frexp(a, &exponent))

#define LIMIT(limit, call) limit,
#define NAME(limit, call) #call,
#define STORE(limit, call) *out++ = call;

constexpr double limits[] = {FUNCTIONS(LIMIT)};
constexpr const char *names[] = {FUNCTIONS(NAME)};
constexpr int COUNT = sizeof limits / sizeof *limits, ROWS = 2048;

template <class T> __global__ void on_device(const T *in, T *out) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, exponent;
  T a = in[2 * row], b = in[2 * row + 1];
  out += row * COUNT;
  FUNCTIONS(STORE)
}

void on_host(long double a, long double b, long double *out) {
  int exponent;
  FUNCTIONS(STORE)
}

template <class T> long double error(T got, long double want) {
  if (got == T(want) || (got != got && want != want)) return 0;
  constexpr int fraction = sizeof(T) == 4 ? 23 : 52, least = sizeof(T) == 4 ? -126 : -1022;
  int exponent = want == 0 ? least : ilogbl(want);
  return fabsl(got - want) / ldexpl(1, (exponent < least ? least : exponent) - fraction);
}

template <class T> void check(const char *type) {
  T *in = managed<T>(2 * ROWS), *out = managed<T>(ROWS * COUNT);
  for (int i = 0; i < 2 * ROWS; ++i) in[i] = sample<T>();
  on_device<<<ROWS / 256, 256>>>(in, out);
  must(hipDeviceSynchronize());
  bool reported[COUNT] = {};
  for (int row = 0; row < ROWS; ++row) {
    long double want[COUNT];
    double a = in[2 * row], b = in[2 * row + 1];
    on_host(a, b, want);
    for (int i = 0; i < COUNT; ++i) {
      T got = out[row * COUNT + i];
      if (error(got, want[i]) <= limits[i] || reported[i]) continue;
      printf("%s %s with a = %a, b = %a: device %a, host %La\n", type, names[i], a, b, double(got), want[i]);
      reported[i] = ++failures;
    }
  }
}

int main() {
  check<float>("float");
  check<double>("double");
  return verdict();
}
