// Launches, under CUDA's limits where those are tighter than HIP's.
#include <cuda_runtime_api.h>

#include "hip.h"

struct HipKernelNode { dim3 block; void **extra, *kernel; dim3 grid; void **arguments; unsigned shared; };
struct HipMemsetNode { void *to; unsigned element_size; size_t height, pitch; unsigned value; size_t width; };
struct HipAttributes {
  int binary_version, cache_mode;
  size_t constant_size, local_size;
  int dynamic_shared_size, block_size, registers, carveout, ptx_version;
  size_t shared_size;
};

extern "C" {
cudaError_t __hipPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
cudaError_t hipLaunchKernel(const void *, dim3, dim3, void **, size_t, cudaStream_t);
cudaError_t hipLaunchCooperativeKernel(const void *, dim3, dim3, void **, unsigned, cudaStream_t);
cudaError_t hipFuncSetAttribute(const void *, cudaFuncAttribute, int);
cudaError_t hipFuncGetAttributes(HipAttributes *, const void *);
cudaError_t hipGraphAddKernelNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, size_t,
                                  const HipKernelNode *);
cudaError_t hipGraphKernelNodeSetParams(cudaGraphNode_t, const HipKernelNode *);
cudaError_t hipGraphExecKernelNodeSetParams(cudaGraphExec_t, cudaGraphNode_t, const HipKernelNode *);
cudaError_t hipGraphExecUpdate(cudaGraphExec_t, cudaGraph_t, cudaGraphNode_t *, cudaGraphExecUpdateResult *);
cudaError_t hipGraphAddMemsetNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, size_t,
                                  const HipMemsetNode *);

// The most dynamic shared memory that a launch may have. `<<<...>>>` doesn't tell its kernel, so what one kernel has
// asked for counts for all.
__attribute__((weak)) size_t __cuda_allowed_shared_size = 48 << 10;
}

static cudaError_t admit(const char *function, dim3 grid, dim3 block, size_t shared) {
  if (block.z > 64) return __hipRefuse(function, cudaErrorInvalidConfiguration, "blockDim.z is over 64");
  if (grid.x > INT_MAX) return __hipRefuse(function, cudaErrorInvalidConfiguration, "gridDim.x is over 2,147,483,647");
  if (grid.y > 65535 || grid.z > 65535)
    return __hipRefuse(function, cudaErrorInvalidConfiguration, "gridDim.y or gridDim.z is over 65,535");
  if (shared > __atomic_load_n(&__cuda_allowed_shared_size, __ATOMIC_RELAXED))
    return __hipRefuse(function, cudaErrorInvalidValue,
                       "it asks for more than 48 KiB of shared memory, and more than cudaFuncSetAttribute has allowed");
  return cudaSuccess;
}

// The kernel is launched only if this gives 0.
extern "C" int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  return admit(nullptr, grid, block, shared) || __hipPushCallConfiguration(grid, block, shared, stream);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream) {
  if (cudaError_t error = admit(__func__, grid, block, shared)) return error;
  return hipLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                                        cudaStream_t stream) {
  if (cudaError_t error = admit(__func__, grid, block, shared)) return error;
  return hipLaunchCooperativeKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {
  if (cudaError_t error = hipFuncSetAttribute(kernel, attribute, value)) return error;
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    size_t allowed = 0;
    while (allowed < size_t(value) && !__atomic_compare_exchange_n(&__cuda_allowed_shared_size, &allowed, value, false,
                                                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
  }
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel) {
  HipAttributes hip;
  if (cudaError_t error = hipFuncGetAttributes(attributes ? &hip : nullptr, kernel)) return error;
  const int dynamic = int(__atomic_load_n(&__cuda_allowed_shared_size, __ATOMIC_RELAXED) - hip.shared_size);
  *attributes = {
      hip.shared_size, hip.constant_size, hip.local_size, hip.block_size, hip.registers, 80, 80, 0, dynamic, -1};
  return cudaSuccess;
}

// Gives `use` the launch in HIP's form, if it is one that CUDA allows.
template <class Use> static cudaError_t with_node(const char *function, const cudaKernelNodeParams *it, Use use) {
  if (!it) return use(nullptr);
  if (cudaError_t error = admit(function, it->gridDim, it->blockDim, it->sharedMemBytes)) return error;
  const HipKernelNode node = {it->blockDim, it->extra, it->func, it->gridDim, it->kernelParams, it->sharedMemBytes};
  return use(&node);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const cudaKernelNodeParams *launch) {
  return with_node(__func__, launch, [=](auto hip) { return hipGraphAddKernelNode(node, graph, after, count, hip); });
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams *launch) {
  return with_node(__func__, launch, [=](auto hip) { return hipGraphKernelNodeSetParams(node, hip); });
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const cudaKernelNodeParams *launch) {
  return with_node(__func__, launch, [=](auto hip) { return hipGraphExecKernelNodeSetParams(exec, node, hip); });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *outcome) {
  if (!outcome) return __hipRefuse(__func__, cudaErrorInvalidValue, "the pointer is null");
  *outcome = {};
  return hipGraphExecUpdate(exec, graph, &outcome->errorNode, &outcome->result);
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const cudaMemsetParams *fill) {
  if (!fill) return __hipRefuse(__func__, cudaErrorInvalidValue, "the pointer is null");
  const HipMemsetNode hip = {fill->dst, fill->elementSize, fill->height, fill->pitch, fill->value, fill->width};
  return hipGraphAddMemsetNode(node, graph, after, count, &hip);
}
