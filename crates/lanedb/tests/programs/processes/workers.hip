// Kernels in children, one that faults, and one that hangs until a debugger frees it.
#include <cstdio>
#include <cstring>
#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

__device__ int fetch(const int *from, int index) {
  return from[index]; // @fetch
}

__global__ void gather(int *cells, int worker, int stray) {
  __shared__ int where[128];
  int t = threadIdx.x;
  where[t] = t == 77 ? stray : t;
  __syncthreads();
  cells[128 + t] = worker + fetch(cells, where[t]); // @gather
}

__global__ void await(volatile int *flag, int wanted) {
  while (*flag != wanted)
    flag[1] = 0; // @spin
}

int run(int worker, int stray) {
  int *cells, host[256] = {11, 22, 33};
  (void)hipMalloc(&cells, sizeof host), (void)hipMemcpy(cells, host, sizeof host, hipMemcpyHostToDevice);
  gather<<<1, 128>>>(cells, worker, stray);
  (void)hipMemcpy(host, cells, sizeof host, hipMemcpyDeviceToHost); // @wait
  return host[128];
}

int main(int, char **values) {
  setbuf(stdout, nullptr);
  if (!strcmp(values[1], "fault")) return run(0, 5000);
  if (!strcmp(values[1], "hang")) {
    int *flag;
    (void)hipMalloc(&flag, 8), (void)hipMemset(flag, 0, 8);
    await<<<1, 64>>>(flag, 41);
    printf("%d\n", getpid());
    printf("ended with %d\n", hipDeviceSynchronize());
    return printf("then gave %d\n", run(7, 0)) < 0;
  }
  int total = run(0, 0);
  for (int worker = 1; worker <= 2; worker++)
    if (!fork()) return run(worker, 0);
  for (int status; wait(&status) > 0;) total += WEXITSTATUS(status);
  printf("total %d\n", total);
}
