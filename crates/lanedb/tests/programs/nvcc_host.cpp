// The host's half of a CUDA program, as nvcc writes it: a `__device__` function has a dummy of the same name.
#include <cstdlib>

[[gnu::section(".nv_fatbin"), gnu::used]] static const char device_code[8] = {1};

int on_device(int x) {
  int volatile ___ = 1; (void)x; ::exit(___);
}

int on_both(int x) {
  if (!x) ::exit(1);
  return x;
}

int main(int argc, char **) { return on_both(argc) - 1; }
