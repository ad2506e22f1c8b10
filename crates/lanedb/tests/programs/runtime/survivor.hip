// Makes a kernel fault, and says what its calls return from then on.
#include "expect.h"

__global__ void fail(int *cell, char how) {
  assert(how != 'a');
  *cell = 1;
}

int main(int, char **arguments) {
  fail<<<1, 1>>>(nullptr, arguments[1][0]);
  int count;
  for (hipError_t status : {hipDeviceSynchronize(), hipGetLastError(), hipGetLastError(), hipDeviceReset(), hipGetDeviceCount(&count)})
    printf("%s ", hipGetErrorName(status) + strlen("hipError"));
  puts("");
}
