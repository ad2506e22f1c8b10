// modules FILE...: runs `scale` from each module or shared library.
#include "expect.h"

#include <dlfcn.h>
#include <hip/hip_ext.h>

int *cell;

void run(hipModule_t module) {
  hipFunction_t scale;
  gives(hipErrorNotFound, hipModuleGetFunction(&scale, module, "missing"));
  must(hipModuleGetFunction(&scale, module, "scale"));
  char extra = 1;
  void *each[] = {&cell, &extra};
  must(hipModuleLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, each, nullptr));

  hipDeviceptr_t factor, calls;
  size_t size;
  must(hipDeviceSynchronize());
  must(hipModuleGetGlobal(&calls, &size, module, "calls"));
  expect(size == sizeof(int) && *(int *)calls == 8);
  must(hipModuleGetGlobal(&factor, &size, module, "factor"));
  must(hipMemsetD32(factor, 10, size / 4));
  struct {
    int *cell;
    char extra;
  } packed = {cell, 0};
  size = sizeof packed;
  void *buffer[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                    HIP_LAUNCH_PARAM_END};
  must(hipExtModuleLaunchKernel(scale, 6, 1, 1, 2, 1, 1, 0, nullptr, nullptr, buffer));
  must(hipModuleUnload(module));
  gives(hipErrorNotFound, hipModuleUnload(module));
  gives(hipErrorInvalidHandle, hipModuleUnload(nullptr));
}

hipError_t use(const char *path) {
  if (strstr(path, ".so")) {
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(int *))dlsym(library, "launch"))(cell);
    dlclose(library);
    return hipGetLastError();
  }
  hipModule_t module;
  if (hipError_t status = hipModuleLoad(&module, path)) return status;
  run(module);
  static char image[1 << 20];
  expect(std::fread(image, 1, sizeof image, std::fopen(path, "r")) > 0);
  must(hipModuleLoadData(&module, image));
  run(module);
  return hipSuccess;
}

int main(int, char **paths) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  cell = zeroed<int>();
  while (*++paths) {
    store<<<1, 1>>>(cell, 0);
    const char *status = hipGetErrorName(use(*paths));
    std::printf("%s: %s, %d\n", *paths, status, fetch(cell));
  }
}
