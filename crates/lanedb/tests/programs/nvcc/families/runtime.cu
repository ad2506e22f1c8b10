#include <cuda_fp16.h>

#include "family.h"

__constant__ int factors[2];
__managed__ int total;

__global__ void scale(int *cells) { atomicAdd(&total, cells[threadIdx.x] *= factors[1]); }
__global__ void nothing() {}
__global__ void with_tile(int *cells) {
  __shared__ int tile[256];
  if (cells) tile[threadIdx.x] = 1, __syncthreads(), cells[0] = tile[cells[1]];
}

#define STATUS(...) printf("%s " #__VA_ARGS__ "\n", cudaGetErrorName((__VA_ARGS__, cudaGetLastError())))
#define LAYOUT(T) printf("%zu %zu " #T "\n", sizeof(T), alignof(T))

FAMILY(runtime) {
  LAYOUT(char3), LAYOUT(uchar4), LAYOUT(short4), LAYOUT(int2), LAYOUT(float3), LAYOUT(float4), LAYOUT(long2),
      LAYOUT(double3);
  LAYOUT(double4), LAYOUT(dim3), LAYOUT(__half2);
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  printf("%d %d %d %d %zu %zu limits\n", device.warpSize, device.maxThreadsPerBlock, device.maxThreadsDim[2],
         device.maxGridSize[1], device.sharedMemPerBlock, device.totalConstMem);
  int *cells, *huge, values[] = {2, 3}, copy[2];
  size_t pitch;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  cudaPointerAttributes attributes;
  cudaMallocPitch(&cells, &pitch, 8, 2), cudaMemcpy(cells, values, 8, cudaMemcpyDefault),
      cudaMemcpyToSymbol(factors, values, 8);
  cudaStreamCreate(&stream), cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  scale<<<1, 2, 0, stream>>>(cells);
  cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&exec, graph, 0);
  cudaGraphLaunch(exec, stream), cudaGraphLaunch(exec, stream), cudaMemcpy(copy, cells, 8, cudaMemcpyDeviceToHost);
  printf("%zu %d %d %d graph\n", pitch, copy[0], copy[1], total);
  for (void *pointer : {(void *)cells, (void *)&total, (void *)values})
    cudaPointerGetAttributes(&attributes, pointer), printf("%d memory type\n", attributes.type);
  STATUS(cudaSetDevice(99)), STATUS(cudaMalloc(&huge, 1ull << 50)), STATUS(cudaFree(nullptr));
  STATUS(cudaMemcpyToSymbol(factors, values, 8, 4)), STATUS(cudaMemcpy(copy, values, 8, cudaMemcpyKind(7)));
  STATUS(cudaMemcpy2D(copy, 2, cells, pitch, 8, 2, cudaMemcpyDeviceToHost)), STATUS(cudaHostUnregister(values));
  STATUS(cudaMemcpy2D(copy, 2, values, 8, 8, 1, cudaMemcpyHostToHost));
  STATUS(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20)), STATUS(cudaCtxResetPersistingL2Cache());
  // Releases differ in which error a refused launch has.
  auto launch = [](dim3 grid, dim3 block, size_t shared) {
    return nothing<<<grid, block, shared>>>(), cudaGetLastError() != 0;
  };
  printf("%d %d %d %d %d refused\n", launch(1, 1025, 0), launch(1, {1, 1, 65}, 0), launch({1, 65536}, 1, 0),
         launch(1, 1, 48 << 10), launch(1, 1, 49 << 10));
  cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 50 << 10);
  printf("%d %d refused after asking\n", launch(1, 1, 49 << 10), launch(1, 1, 51 << 10));
  auto beside_tile = [](size_t shared) { return with_tile<<<1, 1, shared>>>(nullptr), cudaGetLastError() != 0; };
  printf("%d %d %d refused to another kernel\n", beside_tile(47 << 10), beside_tile(48 << 10), beside_tile(49 << 10));
  cudaLaunchConfig_t extended = {1, 2};
  cudaGraphNode_t node;
  cudaKernelNodeParams recorded;
  size_t count = 1;
  cudaLaunchKernelEx(&extended, scale, cells), cudaDeviceSynchronize();
  cudaGraphGetNodes(graph, &node, &count), cudaGraphKernelNodeGetParams(node, &recorded);
  cudaGraphNodeSetEnabled(exec, node, 0), cudaGraphLaunch(exec, stream), cudaDeviceSynchronize();
  printf("%d %u %d extended launch\n", total, recorded.blockDim.x, recorded.func == (void *)scale);
  for (int code : {1, 2, 9, 21, 101, 400, 600, 700, 716, 12345})
    printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
}
