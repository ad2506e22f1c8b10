// Runs one function on the host and on the device, on random and edge inputs, and compares every result.
#pragma once
#include "must.h"

#include <stdint.h>
#include <string.h>

#pragma clang fp contract(off)
#define BOTH __host__ __device__

inline int failures;

// SplitMix64, from the same seed in every run.
inline uint64_t random_bits() {
  static uint64_t state = 1;
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

template <class T> constexpr bool is_float = T(0.5) != T(0);

template <class T> BOTH uint64_t bits_of(T value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T> T from_bits(uint64_t bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// Any bits, small numbers, and the neighbours of powers of two and of the ends of the range.
template <class T> T sample() {
  uint64_t bits = random_bits(), choice = random_bits();
  if constexpr (is_float<T>) {
    constexpr int fraction = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52, width = 8 * sizeof(T);
    constexpr uint64_t top = (1ull << (width - 1 - fraction)) - 1, ones = (1ull << fraction) - 1;
    const uint64_t exponents[] = {0, 1, top - 1, top - 2, top, bits >> 53 & top, top / 2 - 6 + choice % 14};
    const uint64_t fractions[] = {0, 1, ones, (bits & 7) << (fraction - 3), bits & ones};
    uint64_t exponent = exponents[choice >> 8 & 1 ? 6 : (choice >> 16) % 6];
    uint64_t rest = fractions[choice >> 9 & 1 ? 4 : (choice >> 32) % 5];
    // A signalling NaN has no meaning in C++.
    if (exponent == top && rest) rest |= 1ull << (fraction - 1);
    return from_bits<T>((choice >> 10 & 1) << (width - 1) | exponent << fraction | rest);
  } else {
    uint64_t power = 1ull << bits % (8 * sizeof(T));
    const uint64_t kinds[] = {bits, bits, bits >> (choice >> 58), bits % 5, -(bits % 5), power, power - 1, -power};
    return T(kinds[choice % 8]);
  }
}

template <class T> T *managed(size_t count) {
  T *memory;
  must(hipMallocManaged(&memory, count * sizeof(T)));
  return memory;
}

// Where a function puts its results. All NaNs count as the same.
struct Results {
  static constexpr int MOST = 96;
  uint64_t *values;
  int *lines;

  template <class T> BOTH void operator()(T value, int line = __builtin_LINE()) {
    *values++ = value != value ? ~0ull : bits_of(value);
    *lines++ = line;
  }
};

// With `uniform`, a whole wave has the same inputs, and the compiler knows it: that brings out scalar instructions.
template <class T, auto function, bool uniform> __global__ void apply(const T *__restrict__ in, uint64_t *out) {
  int row = uniform ? blockIdx.x : blockIdx.x * blockDim.x + threadIdx.x, lines[Results::MOST];
  function(in[3 * row], in[3 * row + 1], in[3 * row + 2], Results{out + row * Results::MOST, lines});
}

template <class T, auto function, bool uniform = false> void compare(const char *name) {
  // The last wave of each group is not full.
  constexpr int GROUP = 150, ROWS = uniform ? 300 : 20 * GROUP;
  T *in = managed<T>(3 * ROWS);
  uint64_t *out = managed<uint64_t>(ROWS * Results::MOST);
  for (int i = 0; i < 3 * ROWS; ++i) in[i] = sample<T>();
  apply<T, function, uniform><<<uniform ? ROWS : ROWS / GROUP, uniform ? 1 : GROUP>>>(in, out);
  must(hipDeviceSynchronize());

  bool reported[Results::MOST] = {};
  for (int row = 0; row < ROWS; ++row) {
    uint64_t want[Results::MOST], *got = out + row * Results::MOST;
    int lines[Results::MOST] = {};
    T *x = in + 3 * row;
    function(x[0], x[1], x[2], Results{want, lines});
    for (int i = 0; lines[i]; ++i) {
      if (got[i] == want[i] || reported[i]) continue;
      printf("%s, line %d, on %#lx %#lx %#lx: device %#lx, host %#lx\n", name, lines[i], bits_of(x[0]), bits_of(x[1]),
             bits_of(x[2]), got[i], want[i]);
      reported[i] = ++failures;
    }
  }
  must(hipFree(in));
  must(hipFree(out));
}

inline int verdict() {
  if (!failures) puts("ok");
  return failures != 0;
}
