// Allocations and plain copies, where CUDA's rules aren't HIP's.
#include <cuda_runtime_api.h>

#include "hip.h"

extern "C" {
cudaError_t hipPointerGetAttributes(void *, const void *pointer);
cudaError_t hipMallocManaged(void **, size_t, unsigned);
cudaError_t hipMemcpy(void *, const void *, size_t, cudaMemcpyKind);
cudaError_t hipMemcpyAsync(void *, const void *, size_t, cudaMemcpyKind, cudaStream_t);
cudaError_t hipFree(void *);
cudaError_t hipHostFree(void *);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
  struct { cudaPointerAttributes common; int is_managed; unsigned flags; } hip = {};
  if (!attributes) return __hipRefuse(__func__, cudaErrorInvalidValue, "the pointer is null");
  if (cudaError_t error = hipPointerGetAttributes(&hip, pointer)) return error;
  *attributes = hip.common;
  if (hip.is_managed) attributes->type = cudaMemoryTypeManaged;
  return cudaSuccess;
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
  return size ? hipMallocManaged(pointer, size, flags) : cudaMalloc(pointer, 0);
}

static cudaMemoryType type_of(const void *pointer) {
  cudaPointerAttributes attributes;
  return pointer && !cudaPointerGetAttributes(&attributes, pointer) ? attributes.type : cudaMemoryTypeUnregistered;
}

// Each of HIP's two functions frees memory of either kind.
cudaError_t cudaFree(void *pointer) {
  if (type_of(pointer) != cudaMemoryTypeHost) return hipFree(pointer);
  return __hipRefuse(__func__, cudaErrorInvalidValue, "it is pinned memory of the host's, which cudaFreeHost frees");
}

cudaError_t cudaFreeHost(void *pointer) {
  if (type_of(pointer) != cudaMemoryTypeDevice) return hipHostFree(pointer);
  return __hipRefuse(__func__, cudaErrorInvalidValue, "it is device memory, which cudaFree frees");
}

// HIP goes by where the pointers are, and so copies in the other direction.
static cudaError_t require_direction(const char *function, void *to, const void *from, size_t size,
                                     cudaMemcpyKind kind) {
  auto is_swapped = [](const void *on_device, const void *other) {
    return on_device && type_of(on_device) == cudaMemoryTypeUnregistered && type_of(other) == cudaMemoryTypeDevice;
  };
  const bool both = kind == cudaMemcpyDeviceToDevice;
  if (size && (both || kind == cudaMemcpyHostToDevice) && is_swapped(to, from))
    return __hipRefuse(function, cudaErrorInvalidValue, "it is a copy to the device, and its destination is not there");
  if (size && (both || kind == cudaMemcpyDeviceToHost) && is_swapped(from, to))
    return __hipRefuse(function, cudaErrorInvalidValue, "it is a copy from the device, and its source is not there");
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind kind) {
  return require_direction(__func__, to, from, size, kind) ?: hipMemcpy(to, from, size, kind);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  return require_direction(__func__, to, from, size, kind) ?: hipMemcpyAsync(to, from, size, kind, stream);
}
