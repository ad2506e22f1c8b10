// One 16-bit floating-point type, its pair, and their functions. Both such types are made from this file, so it has no
// guard. The includer defines the macros that differ. __NAME puts `half` or `bfloat16` between two parts of a name.

#define __FROM_BITS(x) __NAME(__ushort_as_, )(x)
#define __NARROW(...) __FROM_BITS(__cuda::narrow<__FORMAT>(__VA_ARGS__))
#define __WIDE(x) __NAME(__, 2float)(x)

struct __align__(2) __ONE_RAW { unsigned short x; };
struct __align__(4) __TWO_RAW { unsigned short x, y; };

struct __align__(2) __ONE {
  unsigned short __x;

  __ONE() = default;
  __CUDA_BOTH constexpr __ONE(__ONE_RAW raw) : __x(raw.x) {}
  __CUDA_BOTH operator __ONE_RAW() const { return {__x}; }
  __CUDA_BOTH __ONE(float x) : __x(__cuda::narrow<__FORMAT>(x)) {}
  __CUDA_BOTH __ONE(double x) : __ONE(__cuda::to_odd(x)) {}
#define __FROM_INTEGER(T) __CUDA_BOTH __ONE(T x) : __ONE(__cuda::integer_to_odd(x)) {}
  __FROM_INTEGER(int) __FROM_INTEGER(unsigned) __FROM_INTEGER(long) __FROM_INTEGER(unsigned long)
  __FROM_INTEGER(long long) __FROM_INTEGER(unsigned long long)
  __CUDA_BOTH operator float() const { return __FORMAT::widen(__x); }
  __CUDA_BOTH operator float() const volatile { return __FORMAT::widen(__x); }
  template <class = void> __CUDA_BOTH __ONE(const volatile __ONE &other) : __x(other.__x) {}
  template <class = void> __CUDA_BOTH void operator=(const __ONE &other) volatile { __x = other.__x; }
};

struct __align__(4) __TWO {
  __ONE x, y;

  __TWO() = default;
  __CUDA_BOTH constexpr __TWO(const __ONE &x, const __ONE &y) : x(x), y(y) {}
  __CUDA_BOTH __TWO(__TWO_RAW raw) : x(__ONE_RAW{raw.x}), y(__ONE_RAW{raw.y}) {}
  __CUDA_BOTH operator __TWO_RAW() const { return {x.__x, y.__x}; }
};

__CUDA_BOTH unsigned short __NAME(__, _as_ushort)(__ONE x) { return x.__x; }
__CUDA_BOTH short __NAME(__, _as_short)(__ONE x) { return x.__x; }
__CUDA_BOTH __ONE __NAME(__ushort_as_, )(unsigned short bits) { return __ONE_RAW{bits}; }
__CUDA_BOTH __ONE __NAME(__short_as_, )(short bits) { return __FROM_BITS(bits); }
__CUDA_BOTH float __NAME(__, 2float)(__ONE x) { return x; }
__CUDA_BOTH __ONE __NAME(__float2, )(float x) { return x; }
__CUDA_BOTH __ONE __NAME(__double2, )(double x) { return x; }

#define __WITH_INTEGER(mode, T, name)                                                                                  \
  __CUDA_BOTH T __NAME(__, 2##name##_##mode)(__ONE x) { return __cuda::to_integer<T>(__WIDE(x), __cuda::mode); }       \
  __CUDA_BOTH __ONE __NAME(__##name##2, _##mode)(T x) { return __NARROW(__cuda::integer_to_odd(x), __cuda::mode); }
#define __ROUNDED(mode, unused)                                                                                        \
  __CUDA_BOTH __ONE __NAME(__float2, _##mode)(float x) { return __NARROW(x, __cuda::mode); }                           \
  __WITH_INTEGER(mode, short, short) __WITH_INTEGER(mode, unsigned short, ushort) __WITH_INTEGER(mode, int, int)       \
  __WITH_INTEGER(mode, unsigned, uint) __WITH_INTEGER(mode, long long, ll) __WITH_INTEGER(mode, unsigned long long, ull)
__CUDA_ROUNDINGS(__ROUNDED, )
__CUDA_BOTH signed char __NAME(__, 2char_rz)(__ONE x) { return __cuda::to_integer<signed char>(__WIDE(x), __cuda::rz); }
__CUDA_BOTH unsigned char __NAME(__, 2uchar_rz)(__ONE x) {
  return __cuda::to_integer<unsigned char>(__WIDE(x), __cuda::rz);
}

__CUDA_BOTH __TWO __NAME(make_, 2)(__ONE low, __ONE high) { return {low, high}; }
__CUDA_BOTH __TWO __NAME(__halves2, 2)(__ONE low, __ONE high) { return {low, high}; }
__CUDA_BOTH __TWO __NAME(__floats2, 2_rn)(float low, float high) { return {low, high}; }
__CUDA_BOTH __TWO __NAME(__float2, 2_rn)(float both) { return {both, both}; }
__CUDA_BOTH __TWO __NAME(__float22, 2_rn)(float2 pair) { return {pair.x, pair.y}; }
__CUDA_BOTH __TWO __DUPLICATE(__ONE both) { return {both, both}; }
__CUDA_BOTH float2 __NAME(__, 22float2)(__TWO pair) { return {pair.x, pair.y}; }
__CUDA_BOTH float __low2float(__TWO pair) { return pair.x; }
__CUDA_BOTH float __high2float(__TWO pair) { return pair.y; }
__CUDA_BOTH __ONE __NAME(__low2, )(__TWO pair) { return pair.x; }
__CUDA_BOTH __ONE __NAME(__high2, )(__TWO pair) { return pair.y; }
__CUDA_BOTH __TWO __NAME(__low2, 2)(__TWO pair) { return {pair.x, pair.x}; }
__CUDA_BOTH __TWO __NAME(__high2, 2)(__TWO pair) { return {pair.y, pair.y}; }
__CUDA_BOTH __TWO __NAME(__lows2, 2)(__TWO a, __TWO b) { return {a.x, b.x}; }
__CUDA_BOTH __TWO __NAME(__highs2, 2)(__TWO a, __TWO b) { return {a.y, b.y}; }
__CUDA_BOTH __TWO __lowhigh2highlow(__TWO pair) { return {pair.y, pair.x}; }

// A float has over twice the bits, so a sum, product, quotient or root that is rounded through one is right.
#define __UNARY(qualifier, one, two, result)                                                                           \
  qualifier __ONE one(__ONE first) { const float a = first; return result; }                                           \
  qualifier __TWO two(__TWO a) { return {one(a.x), one(a.y)}; }
#define __BINARY(one, two, result)                                                                                     \
  __CUDA_BOTH __ONE one(__ONE first, __ONE second) { const float a = first, b = second; return result; }               \
  __CUDA_BOTH __TWO two(__TWO a, __TWO b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __TERNARY(suffix, result)                                                                                      \
  __CUDA_BOTH __ONE __hfma##suffix(__ONE a, __ONE b, __ONE c) {                                                        \
    const float sum = __cuda::fused_to_odd(__WIDE(a), __WIDE(b), __WIDE(c));                                           \
    return result;                                                                                                     \
  }                                                                                                                    \
  __CUDA_BOTH __TWO __hfma2##suffix(__TWO a, __TWO b, __TWO c) {                                                       \
    return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)};                                             \
  }
#define __SATURATED(x) ((x) > 0 ? fminf(x, 1) : 0.f)
#define __OPERATOR(T, symbol, function)                                                                                \
  __CUDA_BOTH T operator symbol(const T &a, const T &b) { return function(a, b); }                                     \
  __CUDA_BOTH T &operator symbol##=(T &a, const T &b) { return a = function(a, b); }
#define __ARITHMETIC(name, symbol)                                                                                     \
  __BINARY(__h##name, __h##name##2, a symbol b) __BINARY(__h##name##_rn, __h##name##2_rn, a symbol b)                  \
  __BINARY(__h##name##_sat, __h##name##2_sat, __SATURATED(a symbol b))                                                 \
  __OPERATOR(__ONE, symbol, __h##name) __OPERATOR(__TWO, symbol, __h##name##2)
__ARITHMETIC(add, +)
__ARITHMETIC(sub, -)
__ARITHMETIC(mul, *)
__BINARY(__hdiv, __h2div, a / b)
__OPERATOR(__ONE, /, __hdiv)
__OPERATOR(__TWO, /, __h2div)
__TERNARY(, sum)
__TERNARY(_sat, __SATURATED(sum))
__TERNARY(_relu, sum <= 0 ? 0.f : sum)
__UNARY(__CUDA_BOTH, __hneg, __hneg2, -a)
__UNARY(__CUDA_BOTH, __habs, __habs2, fabsf(a))
// -0 is less than +0 here.
__BINARY(__hmax, __hmax2, a == b ? __WIDE(__FROM_BITS(first.__x & second.__x)) : fmaxf(a, b))
__BINARY(__hmin, __hmin2, a == b ? __WIDE(__FROM_BITS(first.__x | second.__x)) : fminf(a, b))
__BINARY(__hmax_nan, __hmax2_nan, a != a || b != b ? NAN : __WIDE(__hmax(first, second)))
__BINARY(__hmin_nan, __hmin2_nan, a != a || b != b ? NAN : __WIDE(__hmin(first, second)))

#define __STEPS(T, one, negate)                                                                                        \
  __CUDA_BOTH T operator+(const T &a) { return a; }                                                                    \
  __CUDA_BOTH T operator-(const T &a) { return negate(a); }                                                            \
  __CUDA_BOTH T &operator++(T &a) { return a += one; }                                                                 \
  __CUDA_BOTH T &operator--(T &a) { return a -= one; }                                                                 \
  __CUDA_BOTH T operator++(T &a, int) { const T old = a; return ++a, old; }                                            \
  __CUDA_BOTH T operator--(T &a, int) { const T old = a; return --a, old; }
__STEPS(__ONE, __ONE(1.f), __hneg)
__STEPS(__TWO, __TWO(1.f, 1.f), __hneg2)

#define __TEST(name, holds)                                                                                            \
  __CUDA_BOTH bool __h##name(__ONE first, __ONE second) {                                                              \
    const float a = first, b = second;                                                                                 \
    return holds;                                                                                                      \
  }                                                                                                                    \
  __CUDA_BOTH __TWO __h##name##2(__TWO a, __TWO b) {                                                                   \
    return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))};                                                   \
  }                                                                                                                    \
  __CUDA_BOTH bool __hb##name##2(__TWO a, __TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }              \
  __CUDA_BOTH unsigned __h##name##2_mask(__TWO a, __TWO b) {                                                           \
    return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u;                                          \
  }
// The forms that end in `u` hold for a NaN too.
#define __COMPARISON(name, symbol, holds, used)                                                                        \
  __TEST(name, holds) __TEST(name##u, (holds) || a != a || b != b)                                                     \
  __CUDA_BOTH bool operator symbol(const __ONE &a, const __ONE &b) { return __h##used(a, b); }                         \
  __CUDA_BOTH bool operator symbol(const __TWO &a, const __TWO &b) { return __hb##used##2(a, b); }
__COMPARISON(eq, ==, a == b, eq)
__COMPARISON(ne, !=, a < b || a > b, neu)
__COMPARISON(lt, <, a < b, lt)
__COMPARISON(le, <=, a <= b, le)
__COMPARISON(gt, >, a > b, gt)
__COMPARISON(ge, >=, a >= b, ge)
__CUDA_BOTH bool __hisnan(__ONE x) { return __WIDE(x) != __WIDE(x); }
__CUDA_BOTH __TWO __hisnan2(__TWO a) { return {float(__hisnan(a.x)), float(__hisnan(a.y))}; }
__CUDA_BOTH int __hisinf(__ONE x) { return (__WIDE(x) == INFINITY) - (__WIDE(x) == -INFINITY); }

#ifdef __LANEDB_NVCC__
#define __MATH(name) __UNARY(__CUDA_DEVICE, h##name, h2##name, name##f(a))
__MATH(sqrt) __MATH(rsqrt) __MATH(sin) __MATH(cos) __MATH(tanh) __MATH(exp) __MATH(exp2) __MATH(exp10) __MATH(log)
__MATH(log2) __MATH(log10) __MATH(ceil) __MATH(floor) __MATH(trunc) __MATH(rint)
__UNARY(__CUDA_DEVICE, htanh_approx, h2tanh_approx, tanhf(a))
__UNARY(__CUDA_DEVICE, hrcp, h2rcp, 1 / a)
__CUDA_SHUFFLES(__ONE)
__CUDA_SHUFFLES(__TWO)

#define __ATOMIC_SUM(T, Bits)                                                                                          \
  __CUDA_DEVICE T atomicAdd(T *address, T value) {                                                                     \
    Bits old = 0;                                                                                                      \
    for (Bits seen; (seen = atomicCAS((Bits *)address, old, __cuda::as<Bits>(__cuda::as<T>(old) + value))) != old;)    \
      old = seen;                                                                                                      \
    return __cuda::as<T>(old);                                                                                         \
  }
// Programs for older chips define these themselves.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= __ATOMIC_SINCE
__ATOMIC_SUM(__ONE, unsigned short)
#endif
__ATOMIC_SUM(__TWO, unsigned)
#endif

#undef __FROM_BITS
#undef __NARROW
#undef __WIDE
#undef __FROM_INTEGER
#undef __WITH_INTEGER
#undef __ROUNDED
#undef __UNARY
#undef __BINARY
#undef __TERNARY
#undef __SATURATED
#undef __OPERATOR
#undef __ARITHMETIC
#undef __STEPS
#undef __TEST
#undef __COMPARISON
#undef __MATH
#undef __ATOMIC_SUM
#undef __ONE
#undef __TWO
#undef __ONE_RAW
#undef __TWO_RAW
#undef __FORMAT
#undef __NAME
#undef __DUPLICATE
#undef __ATOMIC_SINCE
