// What ROCm's own tests expect of it in the corners of its interface. It needs two devices.
#include "expect.h"

#include <climits>

void signals() {
  uint64_t *signal;
  int *cell = zeroed<int>();
  hipStream_t stream;
  must(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  must(hipDeviceSynchronize());
  gives(hipErrorInvalidValue, hipExtMallocWithFlags((void **)&signal, 16, hipMallocSignalMemory));
  must(hipExtMallocWithFlags((void **)&signal, 8, hipMallocSignalMemory));
  *signal = 0;
  must(hipStreamWaitValue64(stream, signal, 5, hipStreamWaitValueEq));
  store<<<1, 1, 0, stream>>>(cell, 3);
  gives(hipErrorNotReady, hipStreamQuery(stream));
  *signal = 5;
  must(hipStreamSynchronize(stream));
  expect(fetch(cell) == 3);
  must(hipFree(signal));
}

int attribute(hipMemRangeAttribute which, void *memory, size_t size) {
  int value;
  must(hipMemRangeGetAttribute(&value, sizeof value, which, memory, size));
  return value;
}

void advice() {
  char *managed, *device = zeroed<char>();
  must(hipMallocManaged(&managed, 3 * 4096));
  must(hipMemAdvise(managed + 4000, 200, hipMemAdviseSetPreferredLocation, 1));
  expect(attribute(hipMemRangeAttributePreferredLocation, managed, 2 * 4096) == 1);
  expect(attribute(hipMemRangeAttributePreferredLocation, managed, 2 * 4096 + 1) == hipInvalidDeviceId);
  must(hipMemAdvise(managed + 4096, 1, hipMemAdviseUnsetPreferredLocation, 0));
  expect(attribute(hipMemRangeAttributePreferredLocation, managed + 1, 1) == 1);
  gives(hipErrorInvalidValue, hipMemAdvise(device, 1, hipMemAdviseSetReadMostly, 0));
  expect(attribute(hipMemRangeAttributeCoherencyMode, device, 1) == hipMemRangeCoherencyModeCoarseGrain);
  gives(hipErrorInvalidValue, hipStreamAttachMemAsync(nullptr, managed, 4096, hipMemAttachGlobal));
  gives(hipErrorInvalidValue, hipStreamAttachMemAsync(nullptr, managed, 0, hipMemAttachSingle));
}

void pool_limit() {
  hipMemPoolProps properties{hipMemAllocationTypePinned, {}, {hipMemLocationTypeDevice, 0}, nullptr, 1000};
  hipMemPool_t pool;
  void *first, *second;
  must(hipMemPoolCreate(&pool, &properties));
  must(hipMallocFromPoolAsync(&first, 600, pool, 0));
  gives(hipErrorOutOfMemory, hipMallocFromPoolAsync(&second, 600, pool, 0));
  must(hipFreeAsync(first, 0));
  must(hipMallocFromPoolAsync(&second, 600, pool, 0));
}

void user_objects() {
  static int destroyed;
  hipGraph_t graph;
  hipUserObject_t object;
  must(hipGraphCreate(&graph, 0));
  must(hipUserObjectCreate(&object, nullptr, [](void *) { ++destroyed; }, 1, hipUserObjectNoDestructorSync));
  must(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  gives(hipErrorInvalidValue, hipGraphReleaseUserObject(graph, object, 0));
  must(hipGraphReleaseUserObject(graph, object, 2));
  must(hipUserObjectRelease(object, INT_MAX));
  must(hipDeviceSynchronize());
  expect(destroyed == 0);
  must(hipGraphDestroy(graph));
  must(hipUserObjectRelease(object, 1));
  must(hipDeviceSynchronize());
  expect(destroyed == 1);
}

hipGraph_t copying(hipGraphNode_t *node, void *to, void *from, hipMemcpyKind kind) {
  hipGraph_t graph;
  must(hipGraphCreate(&graph, 0));
  must(hipGraphAddMemcpyNode1D(node, graph, nullptr, 0, to, from, 4, kind));
  return graph;
}

void changes() {
  int host, *device = zeroed<int>();
  hipGraphNode_t node, other, child, culprit;
  hipGraph_t in = copying(&node, device, &host, hipMemcpyHostToDevice), empty;
  hipGraph_t out = copying(&other, &host, device, hipMemcpyDeviceToHost);
  hipGraphExec_t executable;
  hipGraphExecUpdateResult result;
  gives(hipErrorInvalidValue, hipGraphInstantiateWithFlags(&executable, in, 10));
  must(hipGraphInstantiateWithFlags(&executable, in, 0));
  gives(hipErrorInvalidValue, hipGraphMemcpyNodeSetParams1D(node, device, &host, 0, hipMemcpyHostToDevice));
  gives(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams1D(executable, node, device, &host, 4, hipMemcpyDefault));
  gives(hipErrorGraphExecUpdateFailure, hipGraphExecUpdate(executable, out, &culprit, &result));
  expect(culprit == other && result == hipGraphExecUpdateErrorParametersChanged);
  must(hipGraphDestroyNode(node));
  gives(hipErrorInvalidValue, hipGraphNodeSetEnabled(executable, node, 0));

  must(hipGraphExecDestroy(executable));
  must(hipGraphCreate(&empty, 0));
  must(hipGraphAddChildGraphNode(&child, in, nullptr, 0, out));
  must(hipGraphAddMemFreeNode(&node, in, &child, 1, device));
  must(hipGraphInstantiateWithFlags(&executable, in, 0));
  must(hipGraphExecChildGraphNodeSetParams(executable, child, out));
  gives(hipErrorUnknown, hipGraphExecChildGraphNodeSetParams(executable, child, empty));
  gives(hipErrorNotSupported, hipGraphInstantiateWithFlags(&executable, in, 0));
  must(hipGraphDebugDotPrint(in, "graph.dot", 0));
}

void two_devices() {
  hipEvent_t first, second;
  hipStream_t stream;
  float elapsed;
  Gate gate;
  int *cell = zeroed<int>(), *copy;
  gives(hipErrorInvalidValue, hipEventCreateWithFlags(&first, hipEventReleaseToDevice | hipEventReleaseToSystem));
  must(hipEventCreate(&first));
  must(hipEventRecord(first));
  must(hipHostMalloc(&copy, sizeof *copy));
  must(hipStreamCreate(&stream));
  pass<<<1, 1, 0, stream>>>(gate.flag);
  store<<<1, 1, 0, stream>>>(cell, 6);
  must(hipSetDevice(1));
  // It waits for the device that has the memory.
  must(hipMemcpyAsync(copy, cell, sizeof *copy, hipMemcpyDeviceToHost));
  gives(hipErrorNotReady, hipStreamQuery(nullptr));
  gate.open();
  must(hipEventCreate(&second));
  must(hipEventRecord(second));
  must(hipEventSynchronize(second));
  expect(*copy == 6);
  gives(hipErrorInvalidHandle, hipEventElapsedTime(&elapsed, first, second));
}

template <int> __global__ void hidden() {}

void missing_kernel() {
#ifndef __HIP_DEVICE_COMPILE__
  hidden<1><<<1, 1>>>();
#endif
  gives(hipErrorInvalidDeviceFunction, hipPeekAtLastError());
}

int main() {
  RUN(signals);
  RUN(advice);
  RUN(pool_limit);
  RUN(user_objects);
  RUN(changes);
  RUN(two_devices);
  RUN(missing_kernel);
}
