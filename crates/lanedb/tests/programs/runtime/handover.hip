// Uses the GPU in a child, then itself, and then as the program that it execs.
#include "expect.h"

#include <sys/wait.h>
#include <unistd.h>

__managed__ int total = 1;

__global__ void add(int amount) {
  total += amount; // @add
}

int main(int count, char **arguments) {
  if (count == 1 && !fork()) execl(arguments[0], arguments[0], "child", nullptr);
  wait(nullptr);
  add<<<1, 1>>>(count == 1 ? 10 : strlen(arguments[1]));
  must(hipDeviceSynchronize());
  std::printf("total %d\n", total); // @print
  std::fflush(stdout);
  if (count == 1) execl(arguments[0], arguments[0], "successor", nullptr);
}
