// What `--default-stream per-thread` makes a source call: each function, with stream 0 meaning the thread's own.
#include <cuda_runtime_api.h>

#include "hip.h"

#define __CUDA_OWN(name, parameters, arguments)                                                                        \
  extern "C" cudaError_t name##_ptsz parameters {                                                                      \
    const bool before = __hipUsePerThreadDefault(true);                                                                \
    const cudaError_t error = name arguments;                                                                          \
    return __hipUsePerThreadDefault(before), error;                                                                    \
  }
#define __CUDA_AS(name, hip_name, parameters, arguments) __CUDA_OWN(name, parameters, arguments)
#include <lanedb/adapted.h>
#include <lanedb/forwarded.h>

extern "C" int __cudaPushCallConfiguration_ptsz(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  return __hipPushCallConfiguration(grid, block, shared, stream ?: cudaStreamPerThread);
}
