// Chunks pass through three streams, in, compute and out, with two sets of buffers that events hand on.
#include "common.h"

__global__ void square(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * in[i];
}

int main() {
  const int n = 100, chunks = 5, bytes = n * sizeof(int);
  auto values = noise<int>(chunks * n, 1000);
  hipStream_t upload, compute, fetch;
  for (hipStream_t *stream : {&upload, &compute, &fetch}) must(hipStreamCreateWithFlags(stream, hipStreamNonBlocking));
  hipEvent_t uploaded[2], computed[2], fetched[2];
  int *staging[2], *in[2], *out[2], *results;
  must(hipHostMalloc(&results, chunks * bytes));
  for (int slot = 0; slot < 2; slot++) {
    for (hipEvent_t *events : {uploaded, computed, fetched}) must(hipEventCreate(&events[slot]));
    must(hipHostMalloc(&staging[slot], bytes));
    in[slot] = device_array<int>(n), out[slot] = device_array<int>(n);
  }
  for (int chunk = 0; chunk < chunks; chunk++) {
    int slot = chunk % 2;
    must(hipEventSynchronize(uploaded[slot]));
    std::copy_n(&values[chunk * n], n, staging[slot]);
    must(hipStreamWaitEvent(upload, computed[slot], 0));
    must(hipMemcpyAsync(in[slot], staging[slot], bytes, hipMemcpyHostToDevice, upload));
    must(hipEventRecord(uploaded[slot], upload));
    must(hipStreamWaitEvent(compute, uploaded[slot], 0));
    must(hipStreamWaitEvent(compute, fetched[slot], 0));
    square<<<1, 128, 0, compute>>>(in[slot], out[slot], n);
    must(hipEventRecord(computed[slot], compute));
    must(hipStreamWaitEvent(fetch, computed[slot], 0));
    must(hipMemcpyAsync(results + chunk * n, out[slot], bytes, hipMemcpyDeviceToHost, fetch));
    must(hipEventRecord(fetched[slot], fetch));
  }
  must(hipStreamSynchronize(fetch));
  for (int &value : values) value *= value;
  return !std::equal(values.begin(), values.end(), results);
}
