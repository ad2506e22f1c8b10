// Launches that are large enough to be checked on several cores. See cases.h.
#include "cases.h"

#include <tuple>
#include <vector>

constexpr int MANY = 400, ALL = MANY * 128;

#ifdef __OPTIMIZE__
constexpr int ROUNDS = 100;
#else
constexpr int ROUNDS = 1;
#endif

__host__ __device__ unsigned mixed(unsigned value) {
  for (int round = 0; round < ROUNDS; ++round) value = value * 5 + (value >> 7) + 1;
  return value;
}

template <class T> std::vector<T> fetched(const T *memory) {
  std::vector<T> copy(ALL);
  must(hipMemcpy(copy.data(), memory, ALL * sizeof(T), hipMemcpyDeviceToHost));
  return copy;
}

// A few blocks read what they have stored, which only a block in its turn can.
__global__ void stores(unsigned *words, unsigned char *bytes, uint4 *wide) { // case stores: clean
  __shared__ unsigned tile[128];
  unsigned at = global_id();
  tile[threadIdx.x] = mixed(at);
  __syncthreads();
  words[at] += tile[127 - threadIdx.x];
  bytes[ALL - 1 - at] = at;
  wide[at] = {at, 1, 2, ~at};
  __syncthreads();
  if (blockIdx.x % 150 == 1) wide[at].y = words[at ^ 64];
}

void checks_stores() {
  auto *words = zeros<unsigned>(ALL);
  auto *bytes = unwritten<unsigned char>(ALL);
  auto *wide = unwritten<uint4>(ALL);
  stores<<<MANY, 128>>>(words, bytes, wide);
  auto [w, b, v] = std::tuple(fetched(words), fetched(bytes), fetched(wide));
  for (unsigned at = 0; at < ALL; ++at) {
    unsigned second = at / 128 % 150 == 1 ? w[at ^ 64] : 1;
    bool is_right = w[at] == mixed(at ^ 127) && b[ALL - 1 - at] == at % 256 && v[at] == uint4{at, second, 2, ~at};
    must(is_right ? hipSuccess : hipErrorUnknown);
  }
}

__global__ void counts(unsigned *bins, float *sum, int peeker) { // case sums: clean
  unsigned value = mixed(global_id());
  atomicAdd(bins + value % 64, 1); // case peeks: race
  if (threadIdx.x < 2) atomicAdd(sum, 1.0f / (1 + global_id()));
  if (blockIdx.x == peeker) sum[1 + threadIdx.x] = bins[5]; // case peeks: race
}

// The bits of the sum depend on the order of its terms.
void adds_up(int peeker) {
  auto *bins = zeros<unsigned>(ALL);
  auto *sum = zeros<float>(ALL);
  counts<<<MANY, 128>>>(bins, sum, peeker);
  auto left = fetched(bins);
  for (unsigned at = 0; at < ALL; ++at) --left[mixed(at) % 64];
  must(left == std::vector<unsigned>(ALL) ? hipSuccess : hipErrorUnknown);
  std::printf("%a\n", fetched(sum)[0]);
}

// One block reads a word of another's, which is earlier or later.
__global__ void strays(unsigned *a, int reader, int writer) {
  unsigned value = a[global_id() + (blockIdx.x == reader) * (writer - reader) * 128]; // case reads_earlier: race // case reads_later: race
  a[global_id()] = mixed(value); // case reads_earlier: race // case reads_later: race
}

void reads(int reader, int writer) {
  auto *a = zeros<unsigned>(ALL);
  strays<<<MANY, 128>>>(a, reader, writer);
  std::printf("%u\n", fetched(a)[reader * 128]);
}

__global__ void last_words(unsigned *to, const unsigned *from) {
  to[global_id()] = mixed(from[global_id()]); // case unwritten_end: uninitialized // case short_output: out-of-bounds
}

void unwritten_end() {
  auto *from = unwritten<unsigned>(ALL);
  must(hipMemset(from, 0, (ALL - 200) * 4));
  last_words<<<MANY, 128>>>(unwritten<unsigned>(ALL), from);
}

__global__ void late_shared(unsigned *a) {
  __shared__ unsigned tile[128];
  tile[threadIdx.x] = mixed(a[global_id()]); // case late_shared: race
  if (blockIdx.x % 150 != 149) __syncthreads();
  a[global_id()] = tile[127 - threadIdx.x]; // case late_shared: race
}

// These two leave a doubt. Here the lanes have one address only once, and the value passes through a local.
__global__ void unfollowed_update(int *a) {
  for (int round = 0; round < 100; ++round) {
    int *cell = a + (round == 99 ? 0 : threadIdx.x), old = *cell;
    *cell = old + 1;
  }
}

// Here a load races only once, long after its values were last followed.
__global__ void unfollowed_load(int *a) {
  __shared__ int total;
  if (threadIdx.x == 0) total = a[0];
  __syncthreads();
  a[128 + 2 * global_id()] = total;
  if (threadIdx.x == 64 && blockIdx.x == 50) total = 1;
  __syncthreads();
  a[129 + 2 * global_id()] = total;
}

void list_cases() {
  CASE(unfollowed_update, unfollowed_update<<<1, 64>>>(zeros()));
  CASE(unfollowed_load, unfollowed_load<<<51, 128>>>(zeros(ALL)));
  CASE(stores, checks_stores());
  CASE(sums, adds_up(-1));
  CASE(peeks, adds_up(350));
  CASE(reads_earlier, reads(300, 299));
  CASE(reads_later, reads(200, 390));
  CASE(unwritten_end, unwritten_end());
  CASE(short_output, last_words<<<MANY, 128>>>(unwritten<unsigned>(ALL - 1), zeros<unsigned>(ALL)));
  CASE(late_shared, late_shared<<<MANY, 128>>>(zeros<unsigned>(ALL)));
}
