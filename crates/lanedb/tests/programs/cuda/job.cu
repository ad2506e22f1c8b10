// job hang|workers: a kernel that waits for a debugger, or kernels in the children of a process that has loaded the driver.
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

__global__ void before(int *out) {
  out[2] = 3;
}

__global__ void await(volatile int *flag, int wanted) {
  flag[1] = 1;
  while (*flag != wanted) {} // @spin
}

__global__ void after(int *out, int worker) {
  out[2] += worker; // @after
}

int work(int worker, bool hangs) {
  int *out;
  cudaMallocHost(&out, 64);
  memset(out, 0, 64);
  before<<<1, 1>>>(out);
  if (hangs) {
    await<<<2, 32>>>(out, 41);
    while (((volatile int *)out)[1] == 0) {}
    printf("%d\n", getpid());
  }
  cudaDeviceSynchronize();
  after<<<1, 1>>>(out, worker);
  cudaError_t status = cudaDeviceSynchronize();
  printf("status %d, out[2] = %d\n", status, out[2]);
  return status;
}

int main(int, char **arguments) {
  setbuf(stdout, nullptr);
  if (strcmp(arguments[1], "hang") == 0) return work(7, true);
  dlopen("libcuda.so.1", RTLD_NOW);
  for (int worker = 1; worker <= 3; worker++)
    if (fork() == 0) _exit(work(worker, false));
  while (wait(nullptr) > 0) {}
}
