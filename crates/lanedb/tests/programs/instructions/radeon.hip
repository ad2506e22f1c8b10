// What lanes do together on RDNA, in waves of either width: exchanges, indexed registers and matrix products.
#include "lanes.h"

constexpr int WIDTH = __AMDGCN_WAVEFRONT_SIZE, GROUPS = WIDTH / 16;

__global__ void exchanges() {
#ifdef __HIP_DEVICE_COMPILE__
  int lane = threadIdx.x % WIDTH, column = lane % 16, row = lane - column, x = value(lane);
  expect(__lane_id() == lane && __builtin_amdgcn_wavefrontsize() == WIDTH);
  expect(__shfl_xor(double(x), 21) == value(lane ^ 21));
  expect(__builtin_amdgcn_readlane(x, WIDTH - 3) == value(WIDTH - 3));
  expect(dpp<0x102>(x) == (column < 14 ? value(lane + 2) : -1));
  expect(dpp<0x155>(x) + lane == value(row + 5) + lane);
  expect(dpp<0x163>(x) == value(lane ^ 3));
  expect(__builtin_amdgcn_mov_dpp8(x, 001234567) == value(lane ^ 7));
  expect(__builtin_amdgcn_permlane16(-1, x, 0x89abcdef, 0x01234567, false, false) == value(lane ^ 15));
  expect(__builtin_amdgcn_permlanex16(-1, x, 0x76543210, 0xfedcba98, false, false) == value(lane ^ 16));
#ifndef __GFX10__
  if (WIDTH == 64) expect(__builtin_amdgcn_permlane64(x) == value(lane ^ 32));
#endif
  if (lane % 4 == 2) {
    expect(__ballot(lane < 16) == 0x4444 && __ballot(1) == 0x4444444444444444 >> (64 - WIDTH));
    expect(__builtin_amdgcn_permlane16(-1, x, 0, 0, false, false) == -1);
    expect(__builtin_amdgcn_permlane16(-1, x, 0, 0, false, true) == 0);
  }
#endif
}

// An array this small stays in registers, which M0 indexes.
__global__ void indexing(int first, int second) {
  Vector<int, 16> slots;
  for (int i = 0; i < 16; ++i) slots[i] = threadIdx.x + i;
  slots[first] = -5;
  expect(slots[second] == threadIdx.x + second && slots[second - 2] == -5);
}

__global__ void places(int *count) {
  int flat = threadIdx.x + 5 * (threadIdx.y + 3 * threadIdx.z) + 105 * (blockIdx.x + 2 * (blockIdx.y + 3 * blockIdx.z));
  atomicAdd(count, flat);
}

// The layouts are those of AMD's matrix instruction calculator. With `sparse`, A has only the numbers 1 and 3 of each 4.
template <class In, class Out, int depth, bool sparse = false, class Multiply>
__device__ void product(Multiply multiply, int line = __builtin_LINE()) {
  int lane = threadIdx.x % WIDTH, column = lane % 16, group = lane / 16;
#ifdef __GFX11__
  constexpr int held = depth, step = 4 / sizeof(Out);
  auto depth_of = [](int item) { return item; };
  auto row_of = [&](int item) { return GROUPS * item + group; };
#else
  constexpr int held = depth / GROUPS, step = 1, run = (sparse ? 16 : 8) / sizeof(In);
  auto depth_of = [&](int item) { return item += group / 2 * held, item / run * 2 * run + group % 2 * run + item % run; };
  auto row_of = [&](int item) { return group % 2 * 8 + group / 2 * 4 + item; };
#endif
  Vector<In, sparse ? held / 2 : held> a;
  Vector<In, held> b;
  for (int k = 0; k < held; ++k) b[k] = right(0, depth_of(k), column);
  for (int k = sparse; k < held; k += 1 + sparse) a[k >> sparse] = left(0, column, depth_of(k));
  auto result = multiply(a, b, Vector<Out, step * 16 / GROUPS>(1));
  for (int n = 0; n < 16 / GROUPS; ++n) {
    int want = 1;
    for (int k = sparse; k < depth; k += 1 + sparse) want += left(0, row_of(n), k) * right(0, k, column);
    expect(result[step * n] == want, line);
  }
}

// The same bytes, as the integers that a built-in takes.
template <class T> __device__ auto words(T bytes) {
  if constexpr (sizeof bytes == 4) return __builtin_bit_cast(int, bytes);
  else return __builtin_bit_cast(Vector<int, sizeof bytes / 4>, bytes);
}

#define JOIN(name, width, suffix) __builtin_amdgcn_##name##_w##width##suffix
#define NAME(name, width, suffix) JOIN(name, width, suffix)
#define WMMA(name, suffix, ...) [](auto a, auto b, auto c) { return NAME(name, __AMDGCN_WAVEFRONT_SIZE, suffix)(__VA_ARGS__); }

__global__ void matrices() {
#ifdef __GFX11__
  product<_Float16, float, 16>(WMMA(wmma_f32_16x16x16_f16, , a, b, c));
  product<_Float16, _Float16, 16>(WMMA(wmma_f16_16x16x16_f16, , a, b, c, false));
  product<int8_t, int, 16>(WMMA(wmma_i32_16x16x16_iu8, , true, words(a), true, words(b), c, false));
#elif defined(__GFX12__)
  product<_Float16, float, 16>(WMMA(wmma_f32_16x16x16_f16, _gfx12, a, b, c));
  product<_Float16, _Float16, 16>(WMMA(wmma_f16_16x16x16_f16, _gfx12, a, b, c));
  product<int8_t, int, 16>(WMMA(wmma_i32_16x16x16_iu8, _gfx12, true, words(a), true, words(b), c, false));
  product<_Float16, float, 32, true>(WMMA(swmmac_f32_16x16x32_f16, , a, b, c, 0xdddd));
  product<int8_t, int, 32, true>(WMMA(swmmac_i32_16x16x32_iu8, , true, words(a), true, words(b), c, 0xdddd, false));
#endif
#if defined(__GFX11__) || defined(__GFX12__)
  int lane = threadIdx.x;
  expect(__builtin_amdgcn_sudot4(true, 0xff00 | lane, false, 0xff02, 7, false) == 2 * lane - 255 + 7);
#endif
}

int main() {
  exchanges<<<1, 64>>>();
  indexing<<<1, 64>>>(7, 9);
  int *count = managed<int>(1);
  places<<<dim3(2, 3, 4), dim3(5, 3, 7)>>>(count);
  matrices<<<1, 64>>>();
  must(hipDeviceSynchronize());
  if (*count != 2520 * 2519 / 2) printf("the threads' numbers add up to %d\n", *count);
  return lanes_verdict();
}
