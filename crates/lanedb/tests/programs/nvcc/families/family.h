// Each file here is a program that prints a hash of what a family of CUDA's functions gives, on edge cases and random
// operands. With any argument it prints the results too. `answers.txt` is what `all.cu` printed on an NVIDIA H200.
#pragma once
#include <cstdio>
#include <cstring>
#include <vector>

typedef unsigned long long Bits;
const int THREADS = 256, MOST = 700;

struct Table {
  int count;
  char names[MOST][48];
  Bits results[MOST][THREADS];
};

// One thread's operands, and where its results go.
struct Thread {
  Table *table;
  int index, count;
  unsigned u[3];
  Bits wide[3];
  float f[3];
  double d[3];

  __device__ Thread(Table *table) : table(table), index(threadIdx.x), count(0) {
    const unsigned integers[] = {0,          1,          31,        32,         0x7f,       0x80ff,
                                 0x7fff8000, 0x807f01ff, 0x1000001, 0x7fffffff, 0x80000000, ~0u};
    const unsigned floats[] = {0,          0x80000000, 1,          0x3f800000, 0xbfc00000, 0x40200000,
                               0x477ff000, 0x4f000000, 0x7f7fffff, 0x7f800000, 0xff800000, 0x7fc00000};
    const int edges[] = {index % 12, index / 12 % 12, index * 5 % 11};
    Bits state = index;
    for (int i = 0; i < 3; i++) {
      state = (state + 1) * 0x9e3779b97f4a7c15, state ^= state >> 29, state *= 0xbf58476d1ce4e5b9, state ^= state >> 32;
      const bool is_edge = index < 144;
      u[i] = is_edge ? integers[edges[i]] : unsigned(state);
      wide[i] = is_edge ? Bits(u[i]) << 32 | integers[edges[(i + 1) % 3]] : state;
      // Half of the random ones are of ordinary size.
      f[i] = __uint_as_float(is_edge ? floats[edges[i]] : index % 2 ? u[i] : (u[i] & 0x87ffffff) + 0x3c000000);
      d[i] =
          is_edge ? f[i] : __longlong_as_double(index % 2 ? state : (state & 0x83ffffffffffffff) + 0x3e00000000000000);
    }
  }

  __device__ __noinline__ void keep(const char *name, Bits bits) {
    for (int i = 0; index == 0 && i < 47 && name[i]; i++) table->names[count][i] = name[i];
    table->results[count++][index] = bits;
    if (index == 0) table->count = count;
  }

  template <class T> __device__ void record(const char *name, T value) {
    Bits bits = 0;
    memcpy(&bits, &value, sizeof value);
    keep(name, bits);
  }
  // CUDA doesn't say which NaN a result is.
  __device__ void record(const char *name, float x) { keep(name, x == x ? __float_as_uint(x) : ~0u); }
  __device__ void record(const char *name, double x) { keep(name, x == x ? __double_as_longlong(x) : ~0ull); }
};

#define RECORD(...) t.record(#__VA_ARGS__, __VA_ARGS__)
#define ROUNDED(name, ...)                                                                                             \
  t.record(#name "_rn", name##_rn(__VA_ARGS__)), t.record(#name "_rz", name##_rz(__VA_ARGS__)),                        \
      t.record(#name "_ru", name##_ru(__VA_ARGS__)), t.record(#name "_rd", name##_rd(__VA_ARGS__))

static bool prints_results;

template <class... Arguments> void tabulate(void (*kernel)(Table *, Arguments...), Arguments... arguments) {
  static Table table;
  Table *on_device;
  cudaMalloc(&on_device, sizeof table), cudaMemset(on_device, 0, sizeof table);
  kernel<<<1, THREADS>>>(on_device, arguments...);
  if (cudaError_t error = cudaMemcpy(&table, on_device, sizeof table, cudaMemcpyDeviceToHost))
    puts(cudaGetErrorName(error));
  cudaFree(on_device);
  for (int row = 0; row < table.count; row++) {
    Bits hash = 0;
    for (Bits result : table.results[row]) hash = (hash ^ hash >> 31 ^ result) * 0x9e3779b97f4a7c15 + 1;
    printf("%08x %s\n", unsigned(hash >> 32), table.names[row]);
    for (int i = 0; prints_results && i < THREADS; i++)
      printf(i + 1 < THREADS ? " %llx" : " %llx\n", table.results[row][i]);
  }
}

static std::vector<void (*)()> families;
#define FAMILY(name)                                                                                                   \
  static void run_##name();                                                                                            \
  static const bool has_##name = (families.push_back([] { puts("# " #name), run_##name(); }), true);                   \
  static void run_##name()

int main(int count, char **) {
  prints_results = count > 1;
  for (auto run : families) run();
}
