// With an argument, it forks first and both processes start the driver.
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  unsigned *is_debugged = dlsym(driver, "cudbgIpcFlag"), *client = dlsym(driver, "cudbgApiClientPid");
  int go[2];
  char byte;
  pid_t child = count > 1 && pipe(go) == 0 ? fork() : -1;
  if (child == 0 && read(go[0], &byte, 1) != 1) return 1;
  ((int (*)(unsigned))dlsym(driver, "cuInit"))(0);
  printf("the driver waits for a debugger: %u\n", is_debugged ? *is_debugged : 0); // @loaded
  if (child >= 0) printf("its client is %s\n", *client == getppid() ? "lanedb" : "an agent");
  fflush(stdout);
  if (child > 0 && write(go[1], "", 1) == 1) wait(0);
  return 0;
}
