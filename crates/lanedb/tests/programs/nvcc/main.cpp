#include <cstdio>
#include <cuda_runtime.h>

void launch(int *out);

int main() {
  int *out, answer;
  if (cudaMalloc(&out, 512 * sizeof answer)) return 1;
  launch(out);
  if (cudaMemcpy(&answer, out + 10, sizeof answer, cudaMemcpyDeviceToHost)) return 2;
  std::printf("answer %d\n", answer);
}
