// One of each thing that a report tells. The argument names the case.
#include "cases.h"

__device__ void put(int *to, int index) {
  to[index] = index; // @put
}

__global__ void overrun(int *a) {
  put(a, global_id()); // @call
}

__global__ void reverse(int *a) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;                  // @fill
  a[global_id()] = tile[THREADS - 1 - threadIdx.x]; // @read
}

__global__ void shared_overrun(int *a) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = 1;
  a[global_id()] = tile[threadIdx.x + (threadIdx.x == THREADS - 1)]; // @shared
}

__global__ void skip_barrier(int *a) {
  if (threadIdx.x < 64) __syncthreads(); // @barrier
  a[global_id()] = 1;
}

__global__ void all_assert(int *a) {
  assert(a[0] == 1); // @assert
}

__global__ void fine(int *a) { a[global_id()] = 1; }

__global__ void hang(int *flag) {
  if (threadIdx.x == 0) while (!atomicAdd(flag, 0)) {} // @spin
  __syncthreads();                                     // @wait
}

__global__ void divide(float *a) {
  int i = global_id(); // @divide
  a[i] = 1 / (a[i] + i % 300 - 70);
}

int *buffer(int count) {
  int *memory;
  must(hipMalloc(&memory, count * sizeof(int))); // @allocate
  return memory;
}

void use_after_free() {
  int *a = buffer(COUNT); // @buffer
  must(hipFree(a)); // @free
  overrun<<<BLOCKS, THREADS>>>(a);
}

bool is_rank_two() {
  const char *rank = std::getenv("OMPI_COMM_WORLD_RANK");
  return rank && !std::strcmp(rank, "2");
}

void list_cases() {
  CASE(overrun, overrun<<<BLOCKS, THREADS>>>(buffer(1000))); // @overrun
  CASE(freed, use_after_free());
  CASE(race, reverse<<<BLOCKS, THREADS>>>(zeros()));
  CASE(shared, shared_overrun<<<BLOCKS, THREADS>>>(zeros()));
  CASE(barrier, skip_barrier<<<BLOCKS, THREADS>>>(zeros()));
  CASE(assertion, all_assert<<<100, THREADS>>>(zeros()));
  CASE(fine, fine<<<BLOCKS, THREADS>>>(zeros()); std::puts("done"));
  CASE(fine_then_fail, fine<<<BLOCKS, THREADS>>>(zeros()); std::exit(7));
  CASE(race_then_crash, reverse<<<BLOCKS, THREADS>>>(zeros()); must(hipDeviceSynchronize()); std::abort());
  CASE(no_kernel, zeros());
  CASE(hang, hang<<<2, THREADS>>>(zeros()));
  CASE(divide, divide<<<BLOCKS, THREADS>>>(zeros<float>()));
  CASE(rank_two, overrun<<<BLOCKS, THREADS>>>(buffer(is_rank_two() ? 1000 : COUNT)));
}
