// What rocPRIM, hipCUB and rocThrust take from HIP beyond what CUDA has. Setup has changed `hip` to `cuda` in their
// names.
#pragma once
#include <chrono>
#include <complex>
#include <thread>

#include "../cuda_bf16.h"
#include "../cuda_fp16.h"
#include "standard.h"

typedef __nv_bfloat16 cuda_bfloat16;
typedef cudaDeviceProp cudaDeviceProp_t;

// Without this, Thrust undefines __host__ and __device__.
#define HIP_INCLUDE_HIP_AMD_DETAIL_HOST_DEFINES_H
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[]
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define cudaLaunchKernelGGL(kernel, ...) __CUDA_LAUNCH((kernel), __VA_ARGS__)
#define __CUDA_LAUNCH(kernel, grid, block, shared, stream, ...)                                                        \
  kernel<<<(grid), (block), (shared), (stream)>>>(__VA_ARGS__)
#define cudaThreadIdx_x threadIdx.x
#define cudaThreadIdx_y threadIdx.y
#define cudaThreadIdx_z threadIdx.z
#define cudaBlockIdx_x blockIdx.x
#define cudaBlockDim_x blockDim.x
#define cudaErrorTbd cudaErrorUnknown
#define cudaErrorInvalidHandle cudaErrorInvalidResourceHandle
#define cudaErrorLaunchTimeOut cudaErrorLaunchTimeout
#define cudaHostMallocMapped cudaHostAllocMapped
#define cudaHostMalloc cudaMallocHost
#define cudaHostFree cudaFreeHost

// CUB's macros that hipCUB lacks.
#define CubDebugExit(call) if (CubDebug(call)) exit(1)
#define _CubLog(...) printf(__VA_ARGS__)
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#define CUB_QUOTIENT_CEILING(x, y) (((x) + (y) - 1) / (y))
#define CUB_ROUND_UP_NEAREST(x, y) (CUB_QUOTIENT_CEILING(x, y) * (y))
#define CUB_PTX_WARP_THREADS 32
#define CUB_PTX_LOG_WARP_THREADS 5
#ifdef __CUDA_ARCH__
#define CUB_PTX_ARCH __CUDA_ARCH__
#else
#define CUB_PTX_ARCH 0
#endif

inline cudaError_t cudaMemcpyWithStream(void *to, const void *from, size_t size, cudaMemcpyKind kind,
                                        cudaStream_t stream) {
  const cudaError_t error = cudaMemcpyAsync(to, from, size, kind, stream);
  return error ? error : cudaStreamSynchronize(stream);
}
inline int cudaGetStreamDeviceId(cudaStream_t) {
  int device = -1;
  return cudaGetDevice(&device), device;
}

namespace __cuda {
constexpr size_t padded(size_t size) { return (size + 15) / 16 * 16; }
} // namespace __cuda

#ifdef __LANEDB_NVCC__
// They count on lockstep, and need no masks.
namespace __cuda {
template <class T> __CUDA_DEVICE T shfl(T value, int lane, int width) { return read_lane(value, indexed(lane, width)); }
template <class T> __CUDA_DEVICE T shfl_up(T value, unsigned by, int width) { return read_lane(value, up(by, width)); }
template <class T> __CUDA_DEVICE T shfl_down(T value, unsigned by, int width) {
  return read_lane(value, down(by, width));
}
template <class T> __CUDA_DEVICE T shfl_xor(T value, int bits, int width) {
  return read_lane(value, flipped(bits, width));
}
__CUDA_DEVICE bool any(bool holds) { return ballot(holds) != 0; }
__CUDA_DEVICE bool all(bool holds) { return ballot(!holds) == 0; }
} // namespace __cuda

__CUDA_ATOMIC(unsigned long, atomicAdd, fetch_add)

__CUDA_DEVICE unsigned __bitextract_u32(unsigned bits, unsigned start, unsigned count) {
  return __builtin_amdgcn_ubfe(bits, start, count);
}
__CUDA_DEVICE unsigned long __bitextract_u64(unsigned long bits, unsigned start, unsigned count) {
  return bits >> start % 64 & ((1ul << count % 64) - 1);
}
__CUDA_DEVICE unsigned __bitinsert_u32(unsigned into, unsigned bits, unsigned start, unsigned count) {
  const unsigned field = ((1u << count % 32) - 1) << start % 32;
  return (into & ~field) | (bits << start % 32 & field);
}
#endif
