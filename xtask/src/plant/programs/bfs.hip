// A breadth-first search with a queue for each level. The host reads each queue's length from pinned memory.
#include "common.h"

constexpr int DEGREE = 3;

__global__ void expand(const int *edges, int *depths, const int *queue, int length, int *next, int *found, int depth) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= length) return;
  for (int k = 0; k < DEGREE; k++) {
    int neighbour = edges[queue[i] * DEGREE + k];
    if (atomicCAS(&depths[neighbour], -1, depth) == -1) next[atomicAdd(found, 1)] = neighbour;
  }
}

int main() {
  const int n = 200, root = n - 1, zero = 0;
  auto graph = noise<int>(n * DEGREE, n);
  int *edges = device_array<int>(n * DEGREE), *depths = device_array<int>(n), *found = device_array<int>(1);
  int *queue = device_array<int>(n), *next = device_array<int>(n), *length;
  hipStream_t stream;
  must(hipStreamCreate(&stream));
  must(hipHostMalloc(&length, sizeof(int)));
  must(hipMemcpy(edges, graph.data(), n * DEGREE * sizeof(int), hipMemcpyHostToDevice));
  must(hipMemset(depths, -1, n * sizeof(int)));
  must(hipMemcpy(depths + root, &zero, sizeof(int), hipMemcpyHostToDevice));
  must(hipMemcpy(queue, &root, sizeof(int), hipMemcpyHostToDevice));
  *length = 1;
  for (int depth = 1; *length > 0 && depth < n; depth++) {
    must(hipMemsetAsync(found, 0, sizeof(int), stream));
    expand<<<blocks_for(*length, 128), 128, 0, stream>>>(edges, depths, queue, *length, next, found, depth);
    must(hipMemcpyAsync(length, found, sizeof(int), hipMemcpyDeviceToHost, stream));
    must(hipStreamSynchronize(stream));
    std::swap(queue, next);
  }
  std::vector<int> expected(n, -1), order{root};
  expected[root] = 0;
  for (size_t i = 0; i < order.size(); i++)
    for (int k = 0; k < DEGREE; k++)
      if (int to = graph[order[i] * DEGREE + k]; expected[to] < 0)
        expected[to] = expected[order[i]] + 1, order.push_back(to);
  return download(depths, n) != expected;
}
