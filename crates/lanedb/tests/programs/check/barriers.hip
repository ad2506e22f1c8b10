// Barriers that some threads skip.
#include "cases.h"

#include <hip/hip_cooperative_groups.h>

__global__ void waves_skip(int *a, int *) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  if (threadIdx.x < 128) __syncthreads(); // case waves_skip: barrier-divergence
  a[global_id()] = tile[THREADS - 1 - threadIdx.x];
}

__global__ void first_waves_skip(int *a, int *) {
  if (threadIdx.x >= 128) __syncthreads(); // case first_waves_skip: barrier-divergence
  a[global_id()] = 1;
}

__global__ void lanes_part(int *a, int *) {
  if (threadIdx.x % 2) {
    a[global_id()] = 1;
    __syncthreads(); // case lanes_part: barrier-divergence
  } else {
    __syncthreads(); // case lanes_part: barrier-divergence
    a[global_id()] = 2;
  }
}

__global__ void waves_part(int *a, int *) { // case waves_part: clean
  __shared__ int slot[64];
  for (int round = 0; round < 3; ++round) {
    if (threadIdx.x < 64) {
      slot[threadIdx.x] = round;
      __syncthreads();
    } else {
      __syncthreads();
      a[global_id()] += slot[threadIdx.x % 64];
    }
    __syncthreads();
  }
  if (threadIdx.x < 64) return;
  __syncthreads();
  a[global_id()]++;
}

// The first wave fills one buffer while the others read the other, and no barrier is common to both jobs.
__global__ void pipeline(int *a, int *b) { // case pipeline: clean
  __shared__ int slot[2][64];
  int rounds = 5 + b[0];
  if (threadIdx.x < 64) {
    for (int round = 0; round < rounds; ++round) {
      slot[round % 2][threadIdx.x] = round;
      __syncthreads();
    }
  } else {
    for (int round = 0; round < rounds; ++round) {
      __syncthreads();
      a[global_id()] += slot[round % 2][threadIdx.x % 64];
    }
  }
}

__global__ void jobs_differ_in_count(int *a, int *b) {
  if (threadIdx.x < 64) {
    a[global_id()] = 1;
    for (int round = 0; round < 2 + b[0]; ++round) __syncthreads(); // case jobs_differ_in_count: barrier-divergence
  } else {
    for (int round = 0; round < 3 + b[0]; ++round) __syncthreads(); // case jobs_differ_in_count: barrier-divergence
  }
}

__global__ void waves_skip_in_loop(int *a, int *b) {
  for (int round = 0; round < 3 + b[0]; ++round) {
    a[global_id()] += round;
    if (threadIdx.x < 128) __syncthreads(); // case waves_skip_in_loop: barrier-divergence
  }
}

__global__ void wave_skips_one_round(int *a, int *b) {
  for (int round = 0; round < 4 + b[0]; ++round) {
    a[global_id()] += round;
    if (threadIdx.x == 0) b[1 + blockIdx.x] = round;
    if (round != 1 || threadIdx.x < 192) __syncthreads(); // case wave_skips_one_round: barrier-divergence
  }
}

__global__ void leave_loop_after_work(int *a, int *b) { // case leave_loop_after_work: clean
  for (int round = 0;; ++round) {
    for (int step = 0; step < 2 + b[0]; ++step) a[global_id()] += step;
    if (round >= threadIdx.x / 64) return;
    __syncthreads();
  }
}

__global__ void barrier_inside_step(int *a, int *) {
  __shared__ int part[THREADS];
  part[threadIdx.x] = threadIdx.x;
  __syncthreads();
  for (unsigned step = THREADS / 2; step; step /= 2) {
    if (threadIdx.x < step) {
      part[threadIdx.x] += part[threadIdx.x + step];
      __syncthreads(); // case barrier_inside_step: barrier-divergence
    }
  }
  a[global_id()] = part[0];
}

__global__ void extra_barrier(int *a, int *) {
  for (int round = 0; round < 3 + a[global_id()]; ++round) {
    __syncthreads();
    if (round == 1 && threadIdx.x < 64) __syncthreads(); // case extra_barrier: barrier-divergence
  }
}

__global__ void uneven_loop(int *a, int *) {
  int sum = 0;
  for (int i = threadIdx.x; i < THREADS + 64; i += THREADS) {
    sum += i;
    __syncthreads(); // case uneven_loop: barrier-divergence
  }
  a[global_id()] = sum;
}

__device__ __noinline__ void wait_in_callee() {
  __syncthreads(); // case in_callee: barrier-divergence
}

__global__ void in_callee(int *a, int *) {
  if (threadIdx.x % 4 == 0) wait_in_callee();
  a[global_id()] = 1;
}

__global__ void store_and_return(int *a, int *b) { // case store_and_return: clean
  __shared__ int tile[THREADS];
  if (threadIdx.x >= 100) {
    a[global_id()] = -1;
    return;
  }
  tile[threadIdx.x] = b[global_id()];
  __syncthreads();
  a[global_id()] = tile[99 - threadIdx.x];
}

__global__ void return_between(int *a, int *) { // case return_between: clean
  __shared__ int part[THREADS];
  part[threadIdx.x] = threadIdx.x;
  for (unsigned step = THREADS / 2; step; step /= 2) {
    __syncthreads();
    if (threadIdx.x >= step) return;
    part[threadIdx.x] += part[threadIdx.x + step];
  }
  a[blockIdx.x] = part[0];
}

__global__ void leave_loop(int *a, int *) { // case leave_loop: clean
  for (int round = 0;; ++round) {
    if (round > threadIdx.x / 48) return;
    __syncthreads();
    a[global_id()] += round;
  }
}

__global__ void whole_block_skips(int *a, int *) { // case whole_block_skips: clean
  if (blockIdx.x % 2) __syncthreads();
  a[global_id()] = 1;
}

__global__ void transpose(const int *in, int *out) { // case partial_waves: clean
  __shared__ int tile[10][10];
  tile[threadIdx.y][threadIdx.x] = in[blockIdx.x * 100 + threadIdx.y * 10 + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * 100 + threadIdx.y * 10 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

// The first wave's inner loop is longer than the others', and it leaves out the barrier or leaves.
template <bool LEAVES> __device__ void uneven_rounds(int *a, const int *b) {
  for (int round = 0; round < b[0] + 4; ++round) {
    for (int step = 0; step < b[1] + (threadIdx.x < 64 ? 12 : 1); ++step) a[global_id()] += b[step];
    if (LEAVES && threadIdx.x < 64) return;
    if (threadIdx.x >= 64) __syncthreads(); // case skips_with_inner_loop: barrier-divergence
  }
}

__global__ void skips_with_inner_loop(int *a, int *b) { uneven_rounds<false>(a, b); }
__global__ void leaves_after_inner_loop(int *a, int *b) { uneven_rounds<true>(a, b); } // case leaves_after_inner_loop: clean

__global__ void leave_in_turn(int *a, int *) { // case leave_in_turn: clean
  for (int round = 0; round < 4; ++round) {
    if (threadIdx.x >= 100 - 20 * round) {
      a[global_id()] = 7;
      return;
    }
    a[global_id()] += 1;
    __syncthreads();
  }
}

// Some chips keep this barrier in memory that only a cooperative launch has.
__global__ void plain_grid(int *, int *) { cooperative_groups::this_grid().sync(); } // case plain_grid: api-error // case plain_grid: invalid-address

void list_cases() {
  KERNEL(leave_in_turn);
  KERNEL(plain_grid);
  KERNEL(skips_with_inner_loop);
  KERNEL(leaves_after_inner_loop);
  KERNEL(waves_skip);
  KERNEL(first_waves_skip);
  KERNEL(lanes_part);
  KERNEL(waves_part);
  KERNEL(pipeline);
  KERNEL(jobs_differ_in_count);
  KERNEL(waves_skip_in_loop);
  KERNEL(wave_skips_one_round);
  KERNEL(leave_loop_after_work);
  KERNEL(barrier_inside_step);
  KERNEL(extra_barrier);
  KERNEL(uneven_loop);
  KERNEL(in_callee);
  KERNEL(store_and_return);
  KERNEL(return_between);
  KERNEL(leave_loop);
  KERNEL(whole_block_skips);
  CASE(partial_waves, transpose<<<BLOCKS, dim3(10, 10)>>>(zeros(), unwritten()));
}
