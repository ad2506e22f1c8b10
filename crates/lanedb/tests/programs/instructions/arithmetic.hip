// Arithmetic that must agree with the host's to the bit.
#include "differential.h"

#include <type_traits>

template <class T> BOTH void integers(T a, T b, T c, Results out) {
  using U = std::make_unsigned_t<T>;
  constexpr int BITS = 8 * sizeof(T);
  // Narrow operands are promoted, and must not overflow an int.
  decltype(U() + 0u) x = U(a), y = U(b), z = U(c), shift = y % BITS;
  out(T(x + y + z));
  out(T(x - y));
  out(T(x * y + z));
  out(T(x & ~y | y & z));
  out(T(~(x ^ y)));
  out(T(x << shift | z));
  out(T(a >> shift));
  out(T(a >> 3 & 31));
  out(T(x << shift | x >> (BITS - shift) % BITS));
  out(a < b ? a : b);
  out(a > b ? (a > c ? a : c) : (b > c ? b : c));
  out(a < T(3) ? T(3) : a > T(100) ? T(100) : a);
  out(T(a < 0 ? -x : x));
  out(T(a > b ? x - y : y - x));
  out((a <= b) + 2 * (a == c) + 4 * (b >= c) + 8 * (b != c));
  out(b && b != T(-1) ? T(a / b) : c);
  out(b && b != T(-1) ? T(a % b) : c);
  out(T(a / 7 + a % 10));
  out(T((__int128)a * (unsigned __int128)b >> BITS));
  out(__builtin_popcountg(U(a)));
  out(__builtin_clzg(U(a), BITS));
  out(__builtin_ctzg(U(a), BITS));
  out(__builtin_bitreverse64(x));
  out(__builtin_bswap64(x));
  out(__builtin_elementwise_add_sat(a, b));
  out(__builtin_elementwise_sub_sat(a, b));
  T result;
  out(__builtin_add_overflow(a, b, &result));
  out(__builtin_mul_overflow(a, b, &result));
  out((int(a) << 8 >> 8) * int64_t(int(b) << 8 >> 8));
  out(uint64_t(x & 0xffffff) * (y & 0xffffff));
  out(float(a));
  out(double(a));
  out(_Float16(float(a % 4000)));
}

template <class T> BOTH void floats(T a, T b, T c, Results out) {
  out(T(a + b));
  out(T(-a - __builtin_elementwise_abs(b)));
  out(T(a * b));
  out(T(a * T(-4)));
  out(T(a / b));
  out(T(1 / a));
  if constexpr (sizeof(T) > 2) out(__builtin_elementwise_fma(a, -b, c));
  if constexpr (sizeof(T) > 2) out(__builtin_elementwise_fma(a, T(1.25), c));
  out(__builtin_elementwise_sqrt(a));
  // C leaves open which of two zeros is the smaller.
  out(T(__builtin_elementwise_minnum(a, b) + T(0)));
  out(T(__builtin_elementwise_maxnum(__builtin_elementwise_maxnum(a, b), c) + T(0)));
  out(T(__builtin_elementwise_minnum(__builtin_elementwise_maxnum(a, T(0)), T(1)) + T(0)));
  out(__builtin_elementwise_floor(a));
  out(__builtin_elementwise_ceil(a));
  out(__builtin_elementwise_trunc(a));
  out(__builtin_elementwise_round(a));
  out(__builtin_elementwise_roundeven(a));
  out(b == b ? __builtin_elementwise_copysign(a, b) : c);
  out((a < b) + 2 * (a == c) + 4 * (b >= c) + 8 * !(a > c) + 16 * __builtin_islessgreater(a, b));
  out(a <= b ? -a : c);
  out(__builtin_fpclassify(0, 1, 2, 3, 4, a));
  out(double(a));
  out(float(a));
  out(_Float16(a));
  double size = __builtin_fabs(a);
  out(size < 3e4 ? int16_t(a) : int16_t(0));
  out(size < 2e9 ? int32_t(a) : 0);
  out(a > 0 && size < 4e9 ? uint32_t(a) : 0);
  out(size < 9e18 ? int64_t(a) : 0);
  out(a > 0 && size < 1.8e19 ? uint64_t(a) : 0);
}

template <class T> BOTH void pairs(T a, T b, T c, Results out) {
  typedef T Pair __attribute__((ext_vector_type(2)));
  auto both = [&](Pair pair, int line = __builtin_LINE()) { out(T(pair.x), line), out(T(pair.y), line); };
  Pair p = {a, b}, q = {c, a};
  both(p + q);
  both(p.yx - q);
  both(-p * q.yy);
  both(p * T(2) + T(1));
  both(__builtin_elementwise_max(p, q) + T(0));
  both(__builtin_elementwise_min(p.xx, q) + T(0));
  if constexpr (!is_float<T>) {
    both(p << (q & 7));
    both(p >> (q & 7));
    both(__builtin_elementwise_add_sat(p, q));
    both(__builtin_elementwise_sub_sat(p, q));
  } else if constexpr (sizeof(T) == 2) {
    out(__builtin_fmaf(p.y, -q.y, float(c) * 3));
  } else {
    both(__builtin_elementwise_fma(p, -q, p.yx));
  }
}

// Parts of registers, wide integers, and arrays that are indexed at run time.
BOTH void pieces(uint32_t a, uint32_t b, uint32_t c, Results out) {
  typedef uint8_t Bytes __attribute__((ext_vector_type(4)));
  Bytes p = __builtin_bit_cast(Bytes, a), q = __builtin_bit_cast(Bytes, b);
  out(__builtin_bit_cast(uint32_t, p + q));
  out(__builtin_bit_cast(uint32_t, p * q.wzyx));
  out(__builtin_bit_cast(uint32_t, __builtin_shufflevector(p, q, 6, 1, 3, 4)));
  out(c + p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w);
  out(c + int8_t(p.x) * int8_t(q.x) + int8_t(p.y) * int8_t(q.y) + int8_t(p.z) * int8_t(q.z) + int8_t(p.w) * int8_t(q.w));
  out(float(p.y) + float(q.w) + float(int16_t(c >> 16)));
  unsigned __int128 wide = (unsigned __int128)a << 96 | uint64_t(b) * c;
  out(uint64_t(wide * (wide >> c % 128) >> 50));

  typedef uint32_t Table __attribute__((ext_vector_type(32)));
  Table table;
  for (int i = 0; i < 32; ++i) table[i] = a * i + b;
  table[b % 32] = c;
  out(uint32_t(table[c % 32]));
  int16_t shorts[90];
  int8_t bytes[90];
  for (int i = 0; i < 90; ++i) shorts[i] = bytes[i] = a * i;
  shorts[a % 90] = b, bytes[b % 90] = c;
  out(shorts[b % 90] + bytes[c % 90]);
}

#define COMPARE(function, T) compare<T, function<T>>(#function " of " #T)

int main() {
  COMPARE(integers, int8_t);
  COMPARE(integers, int16_t);
  COMPARE(integers, uint16_t);
  COMPARE(integers, int32_t);
  COMPARE(integers, uint32_t);
  COMPARE(integers, int64_t);
  COMPARE(integers, uint64_t);
  COMPARE(floats, _Float16);
  COMPARE(floats, float);
  COMPARE(floats, double);
  COMPARE(pairs, int16_t);
  COMPARE(pairs, uint16_t);
  COMPARE(pairs, _Float16);
  COMPARE(pairs, float);
  compare<uint32_t, pieces>("pieces");
  compare<int32_t, integers<int32_t>, true>("uniform int32_t");
  compare<uint64_t, integers<uint64_t>, true>("uniform uint64_t");
  compare<uint32_t, pieces, true>("uniform pieces");
  return verdict();
}
