// Devices, errors, and what kernels are like. It wants two devices.
#include "expect.h"

#include <hip/hip_deprecated.h>

texture<float, 1, hipReadModeElementType> unused;
__device__ int counter = 5;
__global__ void bump() { ++counter; }
__global__ __launch_bounds__(128) void bounded() {}

__global__ void tiled(float *out) {
  __shared__ float tile[4096];
  tile[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[int(out[0])];
}

void properties() {
  must(hipGetLastError());
  hipDeviceProp_t now;
  hipDeviceProp_tR0000 old;
  must(hipGetDeviceProperties(&now, 1));
  must(hipGetDevicePropertiesR0000(&old, 1));
  std::printf("%s %d.%d\n", now.gcnArchName, now.major, now.minor);
  expect(!strcmp(now.name, old.name) && !strcmp(now.gcnArchName, old.gcnArchName));
  expect(now.warpSize == 64 && now.maxThreadsDim[2] == 1024 && now.sharedMemPerBlock == 65536);
  expect(now.arch.hasDoubles && now.arch.has3dGrid && !now.arch.hasSurfaceFuncs && !now.arch.hasDynamicParallelism);
  expect(old.totalGlobalMem == now.totalGlobalMem && old.managedMemory && old.pciBusID == now.pciBusID);
  int value;
  must(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 0));
  expect(value == now.multiProcessorCount && value == old.multiProcessorCount);
  char bus[32];
  must(hipDeviceGetPCIBusId(bus, sizeof bus, 1));
  must(hipDeviceGetByPCIBusId(&value, bus));
  expect(value == 1);
  gives(hipErrorInvalidDevice, hipGetDeviceProperties(&now, 2));
}

void errors() {
  expect(hipSetDevice(7) == hipErrorInvalidDevice);
  must(hipDeviceSynchronize());
  expect(hipPeekAtLastError() == hipErrorInvalidDevice && hipGetLastError() == hipErrorInvalidDevice);
  expect(hipGetLastError() == hipSuccess);
  expect(!strcmp(hipGetErrorString(hipErrorOutOfMemory), "out of memory"));
  bump<<<1, 1025>>>();
  gives(hipErrorInvalidConfiguration, hipPeekAtLastError());
  bump<<<0, 1>>>();
  gives(hipErrorInvalidConfiguration, hipPeekAtLastError());
  bump<<<1 << 22, 1024>>>();
  gives(hipErrorInvalidConfiguration, hipPeekAtLastError());
  bump<<<dim3(1 << 22, 1 << 22), 1>>>();
  gives(hipErrorInvalidConfiguration, hipPeekAtLastError());
  bump<<<1, 1, 65537>>>();
  gives(hipErrorInvalidValue, hipPeekAtLastError());
  bounded<<<1, 256>>>();
  gives(hipErrorLaunchFailure, hipPeekAtLastError());
  gives(hipErrorInvalidDeviceFunction, hipLaunchKernel((void *)&errors, 1, 1, nullptr));
  gives(hipErrorNotSupported, hipDestroyExternalMemory(nullptr));
  gives(hipErrorNotSupported, hipDestroyExternalMemory(nullptr));
}

void occupancy() {
  hipFuncAttributes attributes;
  must(hipFuncGetAttributes(&attributes, (void *)tiled));
  expect(attributes.sharedSizeBytes == 16384 && attributes.maxDynamicSharedSizeBytes == 49152);
  int groups, grid, block;
  must(hipOccupancyMaxActiveBlocksPerMultiprocessor(&groups, tiled, 64, 0));
  expect(groups == 4);
  must(hipOccupancyMaxActiveBlocksPerMultiprocessor(&groups, bump, 256, 0));
  expect(groups == 8);
  must(hipOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
  expect(block == 128 && grid > 0);
  gives(hipErrorCooperativeLaunchTooLarge, hipLaunchCooperativeKernel((void *)bounded, grid + 1, block, nullptr, 0, 0));
}

int read_counter() {
  int value;
  must(hipMemcpyFromSymbol(&value, counter, sizeof value));
  return value;
}

void peers() {
  int *first = zeroed<int>(), can;
  store<<<1, 1>>>(first, 42);
  bump<<<1, 1>>>();
  hipEvent_t event;
  must(hipEventCreate(&event));
  must(hipSetDevice(1));
  gives(hipErrorInvalidHandle, hipEventRecord(event));
  expect(read_counter() == 5);
  int *second = zeroed<int>();
  must(hipDeviceCanAccessPeer(&can, 1, 0));
  expect(can);
  must(hipDeviceEnablePeerAccess(0, 0));
  gives(hipErrorPeerAccessAlreadyEnabled, hipDeviceEnablePeerAccess(0, 0));
  must(hipMemcpyPeer(second, 1, first, 0, sizeof(int)));
  expect(fetch(second) == 42);
  must(hipSetDevice(0));
  expect(read_counter() == 6);
  must(hipDeviceReset());
  expect(read_counter() == 6 && fetch(second) == 42);
  gives(hipErrorInvalidValue, hipFree(first));
}

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  RUN(properties), RUN(errors), RUN(occupancy), RUN(peers);
}
