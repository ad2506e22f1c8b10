// Captured and explicit graphs.
#include "expect.h"

hipStream_t stream, other;
int *cell;

hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t executable;
  must(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

// What one launch makes of a zero.
int result_of(hipGraphExec_t executable) {
  must(hipMemset(cell, 0, sizeof *cell));
  must(hipGraphLaunch(executable, stream));
  return fetch(cell);
}

hipGraph_t capture_digits(int first, int second) {
  hipGraph_t graph;
  must(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(cell, first);
  append<<<1, 1, 0, stream>>>(cell, second);
  must(hipStreamEndCapture(stream, &graph));
  return graph;
}

void branches_run_side_by_side() {
  Gate gate;
  hipEvent_t fork, join;
  hipGraph_t graph;
  must(hipEventCreate(&fork)), must(hipEventCreate(&join));
  must(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  must(hipMemsetAsync(gate.flag, 0, sizeof(int), stream));
  must(hipEventRecord(fork, stream));
  pass<<<1, 1, 0, stream>>>(gate.flag);
  must(hipStreamWaitEvent(other, fork));
  store<<<1, 1, 0, other>>>(gate.flag, 1);
  append<<<1, 1, 0, other>>>(cell, 1);
  must(hipEventRecord(join, other));
  must(hipStreamWaitEvent(stream, join));
  append<<<1, 1, 0, stream>>>(cell, 2);
  must(hipStreamEndCapture(stream, &graph));
  size_t nodes, edges;
  must(hipGraphGetNodes(graph, nullptr, &nodes));
  must(hipGraphGetEdges(graph, nullptr, nullptr, &edges));
  expect(nodes == 5 && edges == 5 && fetch(cell) == 0);
  hipGraphExec_t executable = instantiate(graph);
  must(hipGraphDestroy(graph));
  expect(result_of(executable) == 12);
  must(hipGraphLaunch(executable, other));
  expect(fetch(cell) == 1212);
}

void misuse() {
  hipGraph_t graph;
  hipEvent_t fork;
  void *memory;
  must(hipEventCreate(&fork));
  gives(hipErrorStreamCaptureUnsupported, hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal));
  gives(hipErrorIllegalState, hipStreamEndCapture(stream, &graph));
  auto spoils = [&](hipError_t wanted, auto call) {
    must(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    gives(wanted, call());
    gives(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(stream, &graph));
    expect(!graph);
  };
  spoils(hipErrorStreamCaptureUnsupported, [&] { return hipMalloc(&memory, 4); });
  spoils(hipErrorStreamCaptureUnsupported, [&] { return hipStreamSynchronize(stream); });
  spoils(hipErrorStreamCaptureImplicit, [&] { return hipMemsetAsync(cell, 0, 4, nullptr); });
  must(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  must(hipMalloc(&memory, 4));
  must(hipEventRecord(fork, stream));
  must(hipStreamWaitEvent(other, fork));
  append<<<1, 1, 0, other>>>(cell, 1);
  gives(hipErrorStreamCaptureUnmatched, hipStreamEndCapture(other, &graph));
  gives(hipErrorStreamCaptureUnjoined, hipStreamEndCapture(stream, &graph));
}

void explicit_nodes() {
  hipGraph_t graph;
  hipGraphNode_t fill, kernel, child, copy, host;
  must(hipGraphCreate(&graph, 0));
  hipMemsetParams filling = {cell, 4, 1, 0, 7, 1};
  must(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &filling));
  must(hipGraphAddChildGraphNode(&child, graph, nullptr, 0, capture_digits(2, 3)));
  int digit = 1, seen = 0;
  void *arguments[] = {&cell, &digit};
  hipKernelNodeParams launch = {1, nullptr, (void *)append, 1, arguments, 0}, stored;
  must(hipGraphAddKernelNode(&kernel, graph, &fill, 1, &launch));
  must(hipGraphAddDependencies(graph, &kernel, &child, 1));
  must(hipGraphAddMemcpyNode1D(&copy, graph, &child, 1, &seen, cell, 4, hipMemcpyDeviceToHost));
  hipHostNodeParams negate = {[](void *seen) { *(int *)seen *= -1; }, &seen};
  must(hipGraphAddHostNode(&host, graph, &copy, 1, &negate));
  digit = 9;
  must(hipGraphKernelNodeGetParams(kernel, &stored));
  expect(*(int *)stored.kernelParams[1] == 1 && stored.func == launch.func);

  hipGraphExec_t executable = instantiate(graph);
  expect(result_of(executable) == 7123 && seen == -7123);
  must(hipGraphExecKernelNodeSetParams(executable, kernel, &launch));
  expect(result_of(executable) == 7923);
  must(hipGraphNodeSetEnabled(executable, fill, 0));
  expect(result_of(executable) == 923 && result_of(instantiate(graph)) == 7123);
  gives(hipErrorInvalidValue, hipGraphExecKernelNodeSetParams(executable, fill, &launch));
  must(hipGraphAddDependencies(graph, &host, &fill, 1));
  gives(hipErrorInvalidValue, hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
}

void update() {
  hipGraphExec_t executable = instantiate(capture_digits(1, 2));
  hipGraph_t changed = capture_digits(3, 4);
  hipGraphNode_t node;
  hipGraphExecUpdateResult result;
  must(hipGraphExecUpdate(executable, changed, &node, &result));
  expect(result_of(executable) == 34);
  must(hipGraphAddEmptyNode(&node, changed, nullptr, 0));
  gives(hipErrorGraphExecUpdateFailure, hipGraphExecUpdate(executable, changed, &node, &result));
  expect(result == hipGraphExecUpdateErrorTopologyChanged);
}

void memory_nodes() {
  hipGraph_t graph;
  int *scratch;
  must(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  must(hipMallocAsync(&scratch, 4, stream));
  store<<<1, 1, 0, stream>>>(scratch, 5);
  must(hipMemcpyAsync(cell, scratch, 4, hipMemcpyDeviceToDevice, stream));
  must(hipFreeAsync(scratch, stream));
  must(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t executable = instantiate(graph);
  must(hipGraphDestroy(graph));
  expect(result_of(executable) == 5 && result_of(executable) == 5);
  must(hipGraphExecDestroy(executable));
  gives(hipErrorInvalidValue, hipFree(scratch));
}

void user_objects() {
  static int destroyed;
  hipUserObject_t object;
  hipGraph_t graph = capture_digits(1, 2);
  auto destroy = [](void *count) { ++*(int *)count; };
  must(hipUserObjectCreate(&object, &destroyed, destroy, 1, hipUserObjectNoDestructorSync));
  must(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  hipGraphExec_t executable = instantiate(graph);
  must(hipGraphDestroy(graph));
  must(hipDeviceSynchronize());
  expect(destroyed == 0);
  must(hipGraphExecDestroy(executable));
  must(hipDeviceSynchronize());
  expect(destroyed == 1);
}

int main() {
  must(hipStreamCreate(&stream)), must(hipStreamCreate(&other));
  cell = zeroed<int>();
  RUN(branches_run_side_by_side), RUN(misuse), RUN(explicit_nodes), RUN(update), RUN(memory_nodes), RUN(user_objects);
}
