// Loads each library named, has it announce this program's own file as a JIT object, and unloads it.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

static char image[1 << 20];

int main(int argc, char **argv) {
  size_t size = fread(image, 1, sizeof image, fopen(argv[0], "rb"));
  for (int i = 1; i < argc; i++) {
    void *library = dlopen(argv[i], RTLD_NOW);
    ((void (*)(const void *, uint64_t))dlsym(library, "announce"))(image, size);
    dlclose(library);
  }
}
