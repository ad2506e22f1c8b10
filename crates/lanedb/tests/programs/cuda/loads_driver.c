#include <dlfcn.h>
#include <stdio.h>

int main(void) {
  unsigned *is_debugged = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cudbgIpcFlag");
  printf("the driver waits for a debugger: %u\n", is_debugged ? *is_debugged : 0); // @loaded
  return 0;
}
