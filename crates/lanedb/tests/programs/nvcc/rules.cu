// Mistakes that only CUDA has, and their correct twins.
#include <cuda/atomic>
#include <cuda_fp16.h>
#include <string.h>

__global__ void no_syncwarp(int *a) {
  __shared__ int part[32];
  part[threadIdx.x] = threadIdx.x + 1;
  a[threadIdx.x] = part[threadIdx.x ^ 1]; // @neighbour
}

__global__ void too_narrow(int *a) {
  a[threadIdx.x] = threadIdx.x + 1;
  __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
  a[32 + threadIdx.x] = a[threadIdx.x ^ 16]; // @other-half
}

__global__ void overwrite(int *a) {
  a[32 + threadIdx.x] = a[threadIdx.x / 2 + a[threadIdx.x + 64]];
  a[threadIdx.x] = 1; // @overwrite
}

__global__ void outside_mask(int *a) {
  a[threadIdx.x] = __shfl_sync(0xffff, a[32 + threadIdx.x], 0); // @mask
}

__global__ void odd_vector(int *a) {
  ((int4 *)(a + 2))[threadIdx.x] = make_int4(1, 2, 3, threadIdx.x); // @vector
}

__global__ void odd_word(int *a) {
  ((int *)((char *)a + 2))[threadIdx.x] = 1; // @word
}

__global__ void odd_double(int *a) {
  extern __shared__ float pool[];
  double *sums = (double *)(pool + 1 + a[0]);
  sums[threadIdx.x] = 1; // @double
}

__global__ void never_come(int *a) {
  if (threadIdx.x < 20) a[threadIdx.x] = __shfl_sync(~0u, a[32 + threadIdx.x], 0); // @absent
  __syncthreads();
}

__global__ void come_later(int *a) {
  int count = 0;
  for (int at = threadIdx.x; at < 50; at += 32) count += __popc(__ballot_sync(~0u, a[at] == 0)); // @tail
  a[64 + threadIdx.x] = __shfl_sync(~0u, count, 0);
}

__global__ void two_masks(int *a) {
  a[threadIdx.x] = __shfl_sync(threadIdx.x < 16 ? 0xffff : ~0u, threadIdx.x, threadIdx.x); // @two-masks
}

// One thread takes a lock for its warp.
__global__ void warp_lock(int *a, bool meets_first, bool meets_last) {
  if (!threadIdx.x) {
    while (atomicCAS(a, 0, 1)) {}
    __threadfence();
  }
  if (meets_first) __syncwarp();
  ++a[32 + threadIdx.x]; // @locked
  if (meets_last) __syncwarp();
  if (!threadIdx.x) __threadfence(), atomicExch(a, 0);
}

// Each thread publishes its own store, and waits itself.
__global__ void all_wait(int *a) {
  if (!blockIdx.x) a[32 + threadIdx.x] = 1, __threadfence(), atomicAdd(a, 1);
  while (atomicAdd(a, 0) < 32) {}
  a[64 + blockIdx.x * 32 + threadIdx.x] = blockIdx.x ? a[63 - threadIdx.x] : 0;
}

// The last thread to count itself adds up.
__global__ void last_one(int *a) {
  a[1 + blockIdx.x * 32 + threadIdx.x] = 1;
  if (cuda::atomic_ref<int, cuda::thread_scope_device>(a[0]).fetch_add(1, cuda::memory_order_acq_rel) == 63)
    for (int at = 1; at <= 64; ++at) a[100] += a[at];
}

__global__ void relaxed_count(int *a) {
  if (threadIdx.x) return;
  a[1 + blockIdx.x] = 1;
  if (cuda::atomic_ref<int, cuda::thread_scope_device>(a[0]).fetch_add(1, cuda::memory_order_relaxed)) a[3] = a[1] + a[2]; // @relaxed
}

__global__ void other_side(int *a) {
  a[threadIdx.x] = __shfl_sync(threadIdx.x < 16 ? 0xffff : 0xffff0000, 1.5 * a[32 + threadIdx.x], 0); // @other-side
}

template <cuda::thread_scope scope> __global__ void hand_over(int *a) {
  cuda::atomic_ref<int, scope> flag(a[32]);
  if (threadIdx.x) return;
  if (!blockIdx.x) a[0] = 1, flag.store(1, cuda::memory_order_release);
  while (!flag.load(cuda::memory_order_acquire)) {} // @narrow-flag
  a[1 + blockIdx.x] = a[0];
}

// The last half is in a word of its own, and the others lie beside plain stores.
__global__ void add_halves(__half *halves, bool peeks) {
  atomicAdd(halves + threadIdx.x % 2 * 2, __float2half(1));
  if (threadIdx.x == 5 && blockIdx.x) halves[1] = peeks ? halves[2] : __float2half(3); // @peek
}

int halves(bool peeks) {
  __half *on_device, all[3];
  if (cudaMalloc(&on_device, sizeof all) || cudaMemset(on_device, 0, 2) || cudaMemset(on_device + 2, 0, 2)) return 1;
  add_halves<<<2, 32>>>(on_device, peeks);
  cudaMemcpy(all, on_device, sizeof all, cudaMemcpyDeviceToHost);
  return !(float(all[0]) == 32 && float(all[1]) == 3 && float(all[2]) == 32);
}

__global__ void votes(int *a) {
  if (__syncthreads_count(threadIdx.x < 5) != 5 || !__syncthreads_or(threadIdx.x == 7) || __syncthreads_and(threadIdx.x)) __trap();
}

struct Triple { char bytes[3]; };
struct Words { int words[4]; };

__global__ void correct(int *a) {
  __shared__ int part[32], flag;
  const int t = threadIdx.x;
  part[t] = t, flag = 1;
  a[t] = flag;
  __syncwarp();
  for (int step = 16; step; step /= 2) {
    if (t < step) part[t] += part[t + step];
    __syncwarp();
  }
  if (t < 16) a[32 + t] = t, __syncwarp(0xffff), a[48 + t] = a[32 + (t ^ 8)];
  ((char *)(a + 64))[t] = t;
  ((Triple *)(a + 100))[t] = ((Triple *)(a + 200))[t];
  ((Words *)(a + 301))[t] = ((Words *)(a + 501))[t];
  ((int4 *)(a + 700))[t] = make_int4(t, t, t, part[0]);
  int sum = t;
  for (int step = 8; step; step /= 2) sum += __shfl_down_sync(t < 16 ? 0xffff : 0xffff0000, sum, step);
  if (t % 16 == 0) a[1000 + t] = sum;
  if (t < 16) a[960 + t] = __shfl_sync(~0u, t, 0);
  else a[960 + t] = -__shfl_sync(~0u, 2 * t, 16);
  __syncthreads();
  if (t >= 20) return;
  a[900 + t] = __ballot_sync(~0u, t & 1);
}

int main(int, char **argv) {
  int *a;
  if (cudaMalloc(&a, 4096) || cudaMemset(a, 0, 4096)) return 1; // @allocate
#define CASE(kernel) if (!strcmp(argv[1], #kernel)) kernel<<<1, 32, 512>>>(a);
  CASE(no_syncwarp) CASE(too_narrow) CASE(overwrite) CASE(outside_mask) CASE(odd_vector) CASE(odd_word) CASE(odd_double)
  CASE(votes) CASE(correct) CASE(never_come) CASE(other_side) CASE(come_later) CASE(two_masks)
  if (strstr(argv[1], "_lock")) warp_lock<<<2, 32>>>(a, strcmp(argv[1], "early_lock"), strcmp(argv[1], "late_lock"));
  if (!strcmp(argv[1], "all_wait")) all_wait<<<2, 32>>>(a);
  if (!strcmp(argv[1], "last_one")) last_one<<<2, 32>>>(a);
  if (!strcmp(argv[1], "relaxed_count")) relaxed_count<<<2, 32>>>(a);
  if (!strcmp(argv[1], "narrow_flag")) hand_over<cuda::thread_scope_block><<<2, 32>>>(a);
  if (!strcmp(argv[1], "wide_flag")) hand_over<cuda::thread_scope_device><<<2, 32>>>(a);
  if (strstr(argv[1], "halves")) return halves(!strcmp(argv[1], "peek_halves"));
  if (!strcmp(argv[1], "long_fill")) cudaMemset(a, 0, 4097); // @fill
  if (!strcmp(argv[1], "deep_block")) correct<<<1, dim3(1, 1, 65)>>>(a); // @deep
  return cudaDeviceSynchronize() != cudaSuccess;
}
