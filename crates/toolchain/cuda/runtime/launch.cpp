// Launches, under CUDA's limits where those are tighter than HIP's.
#include <cuda_runtime_api.h>
#include <stdlib.h>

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
cudaError_t hipLaunchKernel(const void *, dim3, dim3, void **, size_t, cudaStream_t);
cudaError_t hipLaunchCooperativeKernel(const void *, dim3, dim3, void **, unsigned, cudaStream_t);
cudaError_t hipFuncSetAttribute(const void *, cudaFuncAttribute, int);
cudaError_t hipFuncGetAttributes(HipAttributes *, const void *);
cudaError_t hipGraphAddKernelNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, size_t,
                                  const HipKernelNode *);
cudaError_t hipGraphKernelNodeGetParams(cudaGraphNode_t, HipKernelNode *);
cudaError_t hipGraphKernelNodeSetParams(cudaGraphNode_t, const HipKernelNode *);
cudaError_t hipGraphExecKernelNodeSetParams(cudaGraphExec_t, cudaGraphNode_t, const HipKernelNode *);
cudaError_t hipGraphExecUpdate(cudaGraphExec_t, cudaGraph_t, cudaGraphNode_t *, cudaGraphExecUpdateResult *);
cudaError_t hipGraphAddMemsetNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, size_t,
                                  const HipMemsetNode *);
cudaError_t hipGraphMemsetNodeSetParams(cudaGraphNode_t, const HipMemsetNode *);
cudaError_t hipGraphExecMemsetNodeSetParams(cudaGraphExec_t, cudaGraphNode_t, const HipMemsetNode *);

// The dynamic shared memory that kernels have asked for. Each library with a copy of this runtime shares the list.
struct Allowance { const void *kernel; size_t size; Allowance *next; };
__attribute__((weak)) Allowance *__cuda_allowances;
}

static Allowance *allowance_of(const void *kernel) {
  Allowance *it = __atomic_load_n(&__cuda_allowances, __ATOMIC_ACQUIRE);
  while (it && it->kernel != kernel) it = it->next;
  return it;
}

static size_t allowed_shared_size(const void *kernel) {
  if (Allowance *it = allowance_of(kernel)) return __atomic_load_n(&it->size, __ATOMIC_RELAXED);
  const size_t usual = 48 << 10, fixed = __hipKernelLimits(kernel).shared_size;
  return fixed < usual ? usual - fixed : 0;
}

static cudaError_t admit(const char *function, const void *kernel, dim3 grid, dim3 block, size_t shared) {
  if (block.z > 64) return __hipRefuse(function, cudaErrorInvalidConfiguration, "blockDim.z is over 64");
  if (grid.x > INT_MAX) return __hipRefuse(function, cudaErrorInvalidConfiguration, "gridDim.x is over 2,147,483,647");
  if (grid.y > 65535 || grid.z > 65535)
    return __hipRefuse(function, cudaErrorInvalidConfiguration, "gridDim.y or gridDim.z is over 65,535");
  const size_t threads = size_t(block.x) * block.y * block.z;
  if (threads <= 1024 && threads > __hipKernelLimits(kernel).largest_block)
    return __hipRefuse(function, cudaErrorInvalidValue, "the block is larger than the kernel's __launch_bounds__");
  if (shared > 0 && shared > allowed_shared_size(kernel))
    return __hipRefuse(function, cudaErrorInvalidValue,
                       "it needs more shared memory than 48 KiB, or than cudaFuncSetAttribute has allowed this kernel");
  return cudaSuccess;
}

// `<<<...>>>` calls these two.
extern "C" int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  return __hipPushCallConfiguration(grid, block, shared, stream);
}

extern "C" cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                                          cudaStream_t stream) {
  if (cudaError_t error = admit(nullptr, kernel, grid, block, shared)) return error;
  return hipLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream) {
  if (cudaError_t error = admit(__func__, kernel, grid, block, shared)) return error;
  return hipLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                                        cudaStream_t stream) {
  if (cudaError_t error = admit(__func__, kernel, grid, block, shared)) return error;
  return hipLaunchCooperativeKernel(kernel, grid, block, arguments, shared, stream);
}

// The attributes that it passes over are hints.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *it, const void *kernel, void **arguments) {
  if (!it || (it->numAttrs && !it->attrs)) return __hipRefuse(__func__, cudaErrorInvalidValue, "a pointer is null");
  auto launch = cudaLaunchKernel;
  for (const cudaLaunchAttribute *attribute = it->attrs; attribute < it->attrs + it->numAttrs; attribute++)
    if (attribute->id == cudaLaunchAttributeCooperative && attribute->val.cooperative)
      launch = cudaLaunchCooperativeKernel;
  return launch(kernel, it->gridDim, it->blockDim, arguments, it->dynamicSmemBytes, it->stream);
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {
  if (cudaError_t error = hipFuncSetAttribute(kernel, attribute, value)) return error;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (Allowance *it = allowance_of(kernel)) return __atomic_store_n(&it->size, value, __ATOMIC_RELAXED), cudaSuccess;
  Allowance *it = (Allowance *)malloc(sizeof(Allowance));
  if (!it) return __hipRefuse(__func__, cudaErrorMemoryAllocation, "the host has no memory");
  *it = {kernel, size_t(value), nullptr};
  while (!__atomic_compare_exchange_n(&__cuda_allowances, &it->next, it, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel) {
  HipAttributes hip;
  if (cudaError_t error = hipFuncGetAttributes(attributes ? &hip : nullptr, kernel)) return error;
  const int dynamic = allowed_shared_size(kernel);
  *attributes = {
      hip.shared_size, hip.constant_size, hip.local_size, hip.block_size, hip.registers, 80, 80, 0, dynamic, -1};
  return cudaSuccess;
}

// Gives `use` the launch in HIP's form, if it is one that CUDA allows.
template <class Use> static cudaError_t with_node(const char *function, const cudaKernelNodeParams *it, Use use) {
  if (!it) return use(nullptr);
  if (cudaError_t error = admit(function, it->func, it->gridDim, it->blockDim, it->sharedMemBytes)) return error;
  const HipKernelNode node = {it->blockDim, it->extra, it->func, it->gridDim, it->kernelParams, it->sharedMemBytes};
  return use(&node);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const cudaKernelNodeParams *launch) {
  return with_node(__func__, launch, [=](auto hip) { return hipGraphAddKernelNode(node, graph, after, count, hip); });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams *launch) {
  HipKernelNode hip;
  if (cudaError_t error = hipGraphKernelNodeGetParams(node, launch ? &hip : nullptr)) return error;
  return *launch = {hip.kernel, hip.grid, hip.block, hip.shared, hip.arguments, hip.extra}, cudaSuccess;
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

// Gives `use` the fill in HIP's form.
template <class Use> static cudaError_t with_fill(const cudaMemsetParams *it, Use use) {
  if (!it) return use(nullptr);
  const HipMemsetNode node = {it->dst, it->elementSize, it->height, it->pitch, it->value, it->width};
  return use(&node);
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const cudaMemsetParams *fill) {
  return with_fill(fill, [=](auto hip) { return hipGraphAddMemsetNode(node, graph, after, count, hip); });
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams *fill) {
  return with_fill(fill, [=](auto hip) { return hipGraphMemsetNodeSetParams(node, hip); });
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node, const cudaMemsetParams *fill) {
  return with_fill(fill, [=](auto hip) { return hipGraphExecMemsetNodeSetParams(exec, node, hip); });
}
