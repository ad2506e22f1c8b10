// Which calls wait, what they fail with, and what ROCm's environment variables do, as in ROCm's source.
#include "expect.h"

__device__ int seed = 40;
struct Table {
  int value;
  __device__ Table() { value = *(volatile int *)&seed + 2; }
};
__device__ Table table;
__global__ void look_up(int *out) { *out = table.value; }
__attribute__((destructor)) __device__ void farewell() { printf("destructor\n"); }

__global__ void slow(int *count) {
  for (int round = 0; round < 100000; ++round) atomicAdd(count, 1);
}

hipStream_t create(unsigned flags) {
  hipStream_t stream;
  must(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

int *pinned(int value) {
  int *cell;
  must(hipHostMalloc(&cell, sizeof *cell));
  *cell = value;
  return cell;
}

void constructors() {
  int *out = zeroed<int>();
  look_up<<<1, 1, 0, create(hipStreamDefault)>>>(out);
  expect(fetch(out) == 42);
}

void waits() {
  int *device = zeroed<int>(2), *from = pinned(7), *to = pinned(0);
  Gate gate;
  pass<<<1, 1>>>(gate.flag);
  must(hipMemset(device, 0, sizeof(int)));
  gives(hipErrorNotReady, hipStreamQuery(nullptr));
  gate.open();
  slow<<<1, 1>>>(device);
  must(hipMemset(device + 1, 0, sizeof(int)));
  must(hipStreamQuery(nullptr));
  slow<<<1, 1>>>(device);
  must(hipMemcpyAsync(to, from, sizeof(int), hipMemcpyHostToHost));
  expect(*to == 7);
}

void captures() {
  int *device = zeroed<int>(), host = 0;
  hipStream_t free = create(hipStreamNonBlocking), blocking = create(hipStreamDefault);
  hipGraph_t graph;
  auto spoils = [&](hipStream_t stream, hipStreamCaptureMode mode, hipError_t error, auto call, int line) {
    must(hipStreamBeginCapture(stream, mode));
    gives(error, call(), line);
    gives(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(stream, &graph), line);
  };
#define SPOILS(stream, mode, error, call) \
  spoils(stream, hipStreamCaptureMode##mode, hipErrorStreamCapture##error, [&] { return call; }, __LINE__)
  SPOILS(free, Relaxed, Implicit, hipMemset(device, 0, sizeof host));
  SPOILS(free, Relaxed, Implicit, hipMemcpy(device, &host, sizeof host, hipMemcpyHostToDevice));
  SPOILS(free, Relaxed, Unsupported, hipDeviceSynchronize());
  SPOILS(blocking, Global, Unsupported, hipStreamSynchronize(free));
  SPOILS(blocking, Global, Unsupported, hipStreamQuery(free));
  SPOILS(blocking, Global, Unsupported, hipHostRegister(&host, sizeof host, 0));

  hipStreamCaptureStatus status;
  size_t nodes;
  must(hipStreamBeginCapture(blocking, hipStreamCaptureModeRelaxed));
  gives(hipErrorStreamCaptureImplicit, hipStreamIsCapturing(nullptr, &status));
  must(hipStreamSynchronize(free));
  must(hipMemcpyWithStream(device, &host, sizeof host, hipMemcpyHostToDevice, blocking));
  must(hipStreamEndCapture(blocking, &graph));
  must(hipGraphGetNodes(graph, nullptr, &nodes));
  expect(nodes == 1);
}

void pointers() {
  int *device = zeroed<int>(), host[2], ordinal = 77;
  unsigned type = 77;
  void *pointer = host, *outs[] = {&type, &pointer, &ordinal};
  hipPointer_attribute which[] = {HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, HIP_POINTER_ATTRIBUTE_HOST_POINTER,
                                  HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  must(hipDrvPointerGetAttributes(3, which, outs, device));
  expect(type == hipMemoryTypeDevice && !pointer && ordinal == 0);
  must(hipDrvPointerGetAttributes(3, which, outs, host));
  expect(type == 0 && ordinal == hipInvalidDeviceId);
  gives(hipErrorInvalidValue, hipPointerGetAttribute(&type, which[0], host));
  bool flags[2] = {true, true};
  must(hipPointerGetAttribute(flags, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, device));
  expect(!flags[0] && flags[1]);
  must(hipHostGetDevicePointer(&pointer, device, 0));
  expect(pointer == device);
  must(hipMemPrefetchAsync(host, sizeof host, hipCpuDeviceId));
  gives(hipErrorNotSupported, hipMemPrefetchAsync(host, sizeof host, 0));
  gives(hipErrorInvalidValue, hipMemcpy(host, host + 1, sizeof(int), hipMemcpyHostToDevice));
}

void dead_streams() {
  int *device = zeroed<int>();
  hipStream_t dead = create(hipStreamDefault);
  must(hipStreamDestroy(dead));
  gives(hipErrorContextIsDestroyed, hipStreamSynchronize(dead));
  gives(hipErrorContextIsDestroyed, hipMemsetAsync(device, 0, 1, dead));
  gives(hipErrorInvalidHandle, hipFreeAsync(device, dead));
  gives(hipErrorInvalidHandle, hipStreamDestroy(nullptr));
  store<<<1, 1, 0, dead>>>(device, 1);
  gives(hipErrorInvalidValue, hipPeekAtLastError());
}

// A node gives back what it was given, and an executable graph keeps the direction of a copy.
void nodes() {
  char host[4][8];
  hipMemcpy3DParms given{}, read;
  given.srcPtr = {host, 8, 7, 4};
  given.srcPos = {1, 2, 0};
  given.dstPtr = {zeroed<char>(8), 4, 4, 2};
  given.extent = {4, 2, 1};
  given.kind = hipMemcpyHostToDevice;
  hipGraph_t graph;
  hipGraphNode_t node;
  hipGraphExec_t executable;
  must(hipGraphCreate(&graph, 0));
  must(hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &given));
  must(hipGraphMemcpyNodeGetParams(node, &read));
  expect(read.srcPtr.ptr == host && read.srcPtr.xsize == 7 && read.srcPos.y == 2 && read.extent.width == 4);
  must(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  must(hipGraphExecMemcpyNodeSetParams(executable, node, &read));
  read.kind = hipMemcpyDeviceToHost;
  gives(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams(executable, node, &read));
}

void list_devices() {
  int count;
  std::printf("%s", hipGetErrorName(hipGetDeviceCount(&count)));
  for (int device = 0; device < count; ++device) {
    char bus[32];
    must(hipDeviceGetPCIBusId(bus, sizeof bus, device));
    std::printf(" %s", bus);
  }
  std::puts("");
}

// The last of them must have ended, with no call that waits.
void serialized(bool copies) {
  int *count = pinned(0), *device = zeroed<int>();
  slow<<<1, 1>>>(count);
  if (copies) must(hipMemsetAsync(device, 0, sizeof(int)));
  std::printf("%d\n", *count);
  std::fflush(stdout);
  std::_Exit(0);
}

int main(int argc, char **argv) {
  if (argc == 1) RUN(constructors), RUN(waits), RUN(captures), RUN(pointers), RUN(nodes), RUN(dead_streams);
  else if (!strcmp(argv[1], "devices")) list_devices();
  else serialized(!strcmp(argv[1], "copies"));
}
