// Built with -mprintf-kind=buffered.
#include "expect.h"

__global__ void greet(const char *format, const char *name) {
  printf("%d %s %.2f %s %ld\n", threadIdx.x, "constant", 1.5f, name, -1l << 40);  // @print
  if (threadIdx.x == 0) printf(format, 'x', (char *)nullptr);
}

__device__ char texts[][16] = {"given %c%s\n", "eight ch"};

int main() {
  char *text;
  must(hipGetSymbolAddress((void **)&text, texts));
  std::puts("first");
  greet<<<1, 2>>>(text, text + 16);
  greet<<<1, 1>>>(text, text + 22);
  must(hipDeviceSynchronize());
}
