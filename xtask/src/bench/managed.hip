// managed device|managed: fills 4 MB of that kind of memory, changes it all in each of some kernels, and reads it.
#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int COUNT = 1 << 20, LAUNCHES = 4;

__global__ void scale(float *values) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = values[index] * 2 + 1;
}

int main(int, char **arguments) {
  bool is_managed = !std::strcmp(arguments[1], "managed");
  std::vector<float> staging(COUNT);
  float *values;
  if (hipFree(nullptr)) return 1;
  auto start = std::chrono::steady_clock::now();
  if (is_managed ? hipMallocManaged(&values, COUNT * sizeof(float)) : hipMalloc(&values, COUNT * sizeof(float))) return 1;
  float *host = is_managed ? values : staging.data();
  // Such numbers have zeros in their low bytes, so the host's writes change memory in half a million separate places.
  for (int index = 0; index < COUNT; ++index) host[index] = index % 2 ? 0 : index % 100 + 1;
  if (!is_managed && hipMemcpy(values, host, COUNT * sizeof(float), hipMemcpyDefault)) return 1;
  for (int launch = 0; launch < LAUNCHES; ++launch) scale<<<COUNT / 256, 256>>>(values);
  if (is_managed ? hipDeviceSynchronize() : hipMemcpy(host, values, COUNT * sizeof(float), hipMemcpyDefault)) return 1;
  std::printf("seconds %f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return host[2] != 63;
}
