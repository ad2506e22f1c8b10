// Starts the driver, and ends once a debugger has come and gone.
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  volatile unsigned *is_debugged = dlsym(driver, "cudbgIpcFlag");
  ((int (*)(unsigned))dlsym(driver, "cuInit"))(0);
  printf("%d\n", getpid());
  fflush(stdout);
  for (volatile int is_released = 0; !is_released;) usleep(1000); // @wait
  while (*is_debugged) usleep(1000);
  puts("free");
}
