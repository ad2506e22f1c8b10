// Random functions with branches, loops, calls and arrays, which the compiler makes up from -DSEED=NUMBER.
#include "differential.h"

// The `n`th choice made at a node of the tree.
constexpr uint32_t choice(uint32_t node, uint32_t n) {
  uint64_t bits = (node + 0x9e3779b97f4a7c15 * (n + 1)) * 0xbf58476d1ce4e5b9;
  return (bits ^ bits >> 29) * 0x94d049bb133111eb >> 32;
}

// The value cut down to some narrower type, and widened again.
template <uint32_t node> BOTH __attribute__((always_inline)) uint64_t narrowed(uint64_t x) {
  constexpr int kind = node % 9;
  return kind == 0 ? int8_t(x) : kind == 1 ? uint8_t(x) : kind == 2 ? int16_t(x) : kind == 3 ? uint16_t(x)
       : kind == 4 ? uint64_t(int32_t(x)) : kind < 7 ? uint32_t(x) : x;
}

template <uint32_t node, int depth> BOTH __attribute__((noinline)) uint64_t called(uint64_t a, uint64_t b, uint64_t c);

template <uint32_t node, int depth> BOTH uint64_t tree(uint64_t a, uint64_t b, uint64_t c) {
  if constexpr (depth == 0) {
    constexpr int kind = node % 8;
    return kind < 2 ? a : kind < 4 ? b : kind < 6 ? c : kind == 6 ? node >> 26 : choice(node, 0);
  } else {
    constexpr uint32_t kind = node % 16, left = choice(node, 1), right = choice(node, 2);
    uint64_t x = narrowed<choice(node, 3)>(tree<left, depth - 1>(a, b, c));
    auto other = [&] { return narrowed<choice(node, 4)>(tree<right, depth - 1>(b, c, a)); };
    if constexpr (kind == 0) return x + other();
    else if constexpr (kind == 1) return x - other();
    else if constexpr (kind == 2) return x * other() + a;
    else if constexpr (kind == 3) return x ^ other();
    else if constexpr (kind == 4) return (x & other()) | (~x & b);
    else if constexpr (kind == 5) return x << other() % 64 | x >> (node >> 26);
    else if constexpr (kind == 6) return int64_t(x) >> other() % 32;
    else if constexpr (kind == 7) return uint32_t(x) / (uint16_t(other()) + 1u) + c;
    else if constexpr (kind == 8) return int32_t(x) < int32_t(c) ? other() : x;
    else if constexpr (kind == 9) return x & 4 || a < b ? x + 1 : other();
    else if constexpr (kind == 10) return bits_of(float(int32_t(x)) * 0.75f - float(uint8_t(other())));
    else if constexpr (kind == 11) return int64_t(double(x >> 3) / (double(uint16_t(other())) + 1.5));
    else if constexpr (kind == 12) return x + called<right, depth - 1>(x, b, c);
    else if constexpr (kind == 13) {
      for (int rounds = x % 4; rounds && x % 7; --rounds) x = x * 3 + other(), ++b;
      return x;
    } else if constexpr (kind == 14) {
      uint64_t y = other(), table[5] = {a, x, y, b, c};
      table[y % 5] += a;
      return table[x % 5];
    } else {
      switch (x % 5) {
      case 0: return other();
      case 1: x += a; [[fallthrough]];
      case 3: return x ^ c;
      default: return ~x;
      }
    }
  }
}

template <uint32_t node, int depth> BOTH uint64_t called(uint64_t a, uint64_t b, uint64_t c) {
  return tree<node, depth>(a, b, c);
}

template <int... index> BOTH void forest(uint64_t a, uint64_t b, uint64_t c, Results out) {
  (out(tree<choice(SEED, index), 4>(a, b, c), index + 1), ...);
}

int main() {
  constexpr auto function = forest<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>;
  compare<uint64_t, function>("trees");
  compare<uint64_t, function, true>("uniform trees");
  return verdict();
}
