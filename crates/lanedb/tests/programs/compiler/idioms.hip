// What works with ROCm's compiler, and takes more than clang and the headers of HIP 6.2.
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <omp.h>

#include <cstdio>

__managed__ int tickets;

// Only one lane sets what they all shuffle.
__global__ void draw() {
  int ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(&tickets, 1);
  if (__shfl(ticket, 0) != 0) __builtin_trap();
}

int main() {
  draw<<<1, 32>>>();
  if (hipDeviceSynchronize() == hipSuccess) std::printf("%d ticket\n", tickets);
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  threads += omp_get_thread_num() + 1;
  __half sum = __half(1.5f) * __half(3.f) + __half(.25f);
  std::printf("%d %g %d\n", threads, float(sum), sum > __half(4.f));
  volatile float third = 1.f / 3;
  std::printf("%g\n", float(__bf16(third)));
}
