// What lanes do together: exchanges, votes, atomics, every width of load and store, and matrix products.
#include "lanes.h"

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define HAS_CDNA2
#endif

// The last word of a resource for a buffer of bytes.
#ifdef __GFX9__
constexpr int RAW_BUFFER = 0x20000;
#else
constexpr int RAW_BUFFER = 0x31014000;
#endif

// Those of RDNA are in radeon.hip.
__global__ void exchanges() {
#ifdef __GFX9__
  int lane = threadIdx.x, column = lane % 16, x = value(lane);
  expect(__lane_id() == lane);
  expect(__shfl(x, 63 - lane) == value(63 - lane));
  expect(__shfl_xor(double(x), 5) == value(lane ^ 5));
  expect(__shfl_up(x, 3, 16) == value(column < 3 ? lane : lane - 3));
  expect(__builtin_amdgcn_ds_permute(4 * (lane + 1), x) == value((lane + 63) % 64));
  expect(__builtin_amdgcn_ds_swizzle(x, 0x0c1f) == value(lane ^ 3));
  expect(__builtin_amdgcn_ds_swizzle(x, 0x80aa) == value(lane & ~3 | 2));
  expect(__builtin_amdgcn_readlane(x, 40) == value(40));
  expect(dpp<0x1b>(x) == value(lane ^ 3));
  expect(dpp<0x102>(x) == (column < 14 ? value(lane + 2) : -1));
  expect(dpp<0x113, 15, 15, true>(x) == (column < 3 ? 0 : value(lane - 3)));
  expect(dpp<0x121, 15, 5>(x) == (lane & 4 ? -1 : value(column ? lane - 1 : lane + 15)));
  expect(dpp<0x130>(x) == (lane < 63 ? value(lane + 1) : -1));
  expect(dpp<0x13c>(x) == value((lane + 63) % 64));
  expect(dpp<0x140>(x) == value(lane ^ 15));
#ifdef HAS_CDNA2
  expect(dpp<0x155>(x) == value(lane - column + 5));
#endif

  // The prefix sum from AMD's description of these instructions.
  int sum = lane;
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 15, 15, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x112, 15, 15, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x114, 15, 14, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x118, 15, 12, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x142, 10, 15, false);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x143, 12, 15, false);
  expect(sum == lane * (lane + 1) / 2);

  if (lane % 4 == 2) {
    expect(__ballot(lane < 32) == 0x44444444);
    expect(__builtin_amdgcn_readfirstlane(x) == value(2));
    expect(__all(lane > 1) && !__any(lane == 3));
  }
#endif
}

struct Counters {
  int sum, least, most, bits, swapped, retried;
  unsigned wrapping, tickets[256];
  unsigned long long wide, widest;
  float single;
  double twice;
};

__device__ void count(Counters &all, int i) {
  atomicAdd(&all.tickets[atomicAdd(&all.sum, 1) % 256], 1);
  atomicMin(&all.least, 100 - i);
  atomicMax(&all.most, i);
  atomicXor(&all.bits, i == 9 ? 0 : i);
  atomicExch(&all.swapped, 5);
  atomicInc(&all.wrapping, 9);
  atomicAdd(&all.wide, 1ull << 31);
  atomicMax(&all.widest, (unsigned long long)i << 40);
  unsafeAtomicAdd(&all.single, 0.5f);
  unsafeAtomicAdd(&all.twice, 0.25);
  for (int seen = 0, old = -1; seen != old;) old = seen, seen = atomicCAS(&all.retried, old, old + 2);
}

__device__ void expect_counted(const Counters &all, int threads) {
  expect(all.sum == threads && all.tickets[threadIdx.x] == threads / 256 && all.retried == 2 * threads);
  expect(all.least == 101 - threads && all.most == threads - 1 && all.bits == 9 && all.swapped == 5);
  expect(all.wrapping == threads % 10 && all.wide == 1ull * threads << 31 && all.widest == (threads - 1ull) << 40);
  expect(all.single == threads / 2 && all.twice == threads / 4);
}

__device__ Counters everyones;

__global__ void atomics() {
  __shared__ Counters groups;
  if (threadIdx.x == 0) groups = {};
  __syncthreads();
  count(groups, threadIdx.x);
  count(everyones, blockIdx.x * 256 + threadIdx.x);
  __syncthreads();
  expect_counted(groups, 256);
}

__global__ void after_atomics(int threads) { expect_counted(everyones, threads); }

// Stores and loads a type at consecutive, scattered and equal addresses, with all lanes and with some.
template <class T> __device__ void shuffle_through(void *memory) {
  T *slots = (T *)memory;
  int lane = threadIdx.x;
  auto holds = [&](int slot, int number) { expect(__builtin_reduce_and(slots[slot] == T(number) * T(-3)) != 0); };
  slots[lane] = T(lane) * T(-3);
  __syncthreads();
  holds(lane, lane), holds(lane * 5 % 64, lane * 5 % 64), holds(lane / 16, lane / 16);
  __syncthreads();
  if (lane % 3) slots[63 - lane] = T(1) * T(-3);
  __syncthreads();
  if (lane > 20) holds(lane, (63 - lane) % 3 ? 1 : lane);
  __syncthreads();
}

__device__ void every_width(void *memory) {
  shuffle_through<Vector<int8_t, 1>>(memory);
  shuffle_through<Vector<int16_t, 1>>(memory);
  shuffle_through<Vector<int, 1>>(memory);
  shuffle_through<Vector<int, 2>>(memory);
  shuffle_through<Vector<int, 3>>(memory);
  shuffle_through<Vector<int, 4>>(memory);
}

__global__ void widths(int *global) {
  __shared__ Vector<int, 4> shared[64];
  every_width(global);
  every_width(shared);

  // One instruction whose lanes reach all three spaces.
  int own = 0, *volatile places[] = {global + threadIdx.x, (int *)shared + threadIdx.x, &own};
  *places[threadIdx.x % 3] = threadIdx.x;
  expect(*places[threadIdx.x % 3] == threadIdx.x && own == (threadIdx.x % 3 == 2 ? threadIdx.x : 0));

  // A buffer of ten words, beyond which stores vanish and loads give 0.
  global[threadIdx.x] = -1;
  __syncthreads();
  auto buffer = __builtin_amdgcn_make_buffer_rsrc(global, 0, 40, RAW_BUFFER);
  __builtin_amdgcn_raw_buffer_store_b32(threadIdx.x + 1, buffer, 4 * threadIdx.x, 0, 0);
  __syncthreads();
  expect(global[threadIdx.x] == (threadIdx.x < 10 ? threadIdx.x + 1 : -1));
  auto four = __builtin_amdgcn_raw_buffer_load_b128(buffer, 16 * threadIdx.x, 0, 0);
  for (int i = 0, word = 4 * threadIdx.x; i < 4; ++i, ++word) expect(four[i] == (word < 10 ? word + 1 : 0));
}

// `row` gives the row of the result, counted through all blocks, that a lane's nth number is in: the layouts are
// those of AMD's matrix instruction calculator.
template <class In, class Out, int side, int depth, int blocks, class Multiply, class Row>
__device__ void product(Multiply multiply, Row row, int line = __builtin_LINE()) {
  constexpr int held = side * depth * blocks / 64;
  int lane = threadIdx.x, column = lane % side, block = lane / side % blocks, first = lane / side / blocks * held;
  Vector<In, held> a, b;
  for (int k = 0; k < held; ++k) a[k] = left(block, column, first + k), b[k] = right(block, first + k, column);
  auto result = multiply(a, b, Vector<Out, side * side * blocks / 64>(1));
  for (int n = 0; n < side * side * blocks / 64; ++n) {
    int want = 1, at = row(lane, n);
    for (int k = 0; k < depth; ++k) want += left(at / side, at % side, k) * right(at / side, k, column);
    expect(result[n] == want, line);
  }
}

#define MFMA(name, ...) [](auto a, auto b, auto c) { return __builtin_amdgcn_mfma_##name(__VA_ARGS__, c, 0, 0, 0); }

__global__ void matrices() {
#if defined(HAS_CDNA2) || defined(__gfx908__)
  auto wide = [](int lane, int n) { return 8 * (n / 4) + 4 * (lane / 32) + n % 4; };
  auto narrow = [](int lane, int n) { return 16 * (n / 4) + 4 * (lane / 16) + n % 4; };
  auto interleaved = [](int lane, int n) { return 4 * n + lane / 16; };
  product<float, float, 32, 2, 1>(MFMA(f32_32x32x2f32, a.x, b.x), wide);
  product<float, float, 32, 1, 2>(MFMA(f32_32x32x1f32, a.x, b.x), wide);
  product<float, float, 16, 4, 1>(MFMA(f32_16x16x4f32, a.x, b.x), narrow);
  product<float, float, 4, 1, 16>(MFMA(f32_4x4x1f32, a.x, b.x), [](int lane, int n) { return lane / 4 * 4 + n; });
  product<_Float16, float, 32, 8, 1>(MFMA(f32_32x32x8f16, a, b), wide);
  product<_Float16, float, 16, 4, 4>(MFMA(f32_16x16x4f16, a, b), narrow);
  product<int8_t, int, 16, 4, 4>(MFMA(i32_16x16x4i8, bits_of(a), bits_of(b)), narrow);
#endif
#ifdef HAS_CDNA2
  product<double, double, 16, 4, 1>(MFMA(f64_16x16x4f64, a.x, b.x), interleaved);
  using Shorts = Vector<short, 4>;
  product<__bf16, float, 16, 16, 1>(MFMA(f32_16x16x16bf16_1k, (Shorts)a, (Shorts)b), narrow);
#endif
#ifdef __gfx950__
  product<_Float16, float, 16, 32, 1>(MFMA(f32_16x16x32_f16, a, b), narrow);
  product<__bf16, float, 32, 16, 1>(MFMA(f32_32x32x16_bf16, a, b), wide);
  int lane = threadIdx.x;
  auto swapped = __builtin_amdgcn_permlane32_swap(lane, 100 + lane, false, false);
  expect(swapped[0] == (lane < 32 ? lane : 68 + lane) && swapped[1] == (lane < 32 ? lane + 32 : 100 + lane));
#endif
}

int main() {
  exchanges<<<1, 64>>>();
  atomics<<<8, 256>>>();
  after_atomics<<<1, 256>>>(8 * 256);
  widths<<<1, 64>>>(managed<int>(256));
  matrices<<<1, 64>>>();
  return lanes_verdict();
}
