// Read before every CUDA source. clang takes the source for HIP, and this makes it look like CUDA from here on.
#pragma once

#ifdef __HIP_DEVICE_COMPILE__
#define __CUDA_ARCH__ __LANEDB_NVCC__
#endif
#define __CUDA_ARCH_LIST__ __LANEDB_NVCC__
#define __CUDACC__ 1
#ifdef __CLANG_RDC__
#define __CUDACC_RDC__ 1
#endif
#undef __HIP__
#undef __HIPCC__
#undef __HIP_DEVICE_COMPILE__
#undef HIP_VERSION
#undef HIP_VERSION_MAJOR
#undef HIP_VERSION_MINOR
#undef __cluster_dims__
#define __cluster_dims__(...) _Pragma("GCC error \"lanedb nvcc has no thread block clusters\"")

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <utility>

#include "../cuda_runtime.h"
#include "atomics.h"
#include "builtins.h"
#include "integers.h"
#include "math.h"
#include "registers.h"
#include "rounding.h"
#include "simd.h"
#include "textures.h"
#include "warp.h"

// clang looks these two up by name for `<<<...>>>`. It calls the second by that name, whatever symbol it is given.
extern "C" int __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0)
    __CUDA_SYMBOL("__cudaPushCallConfiguration");
extern "C" cudaError_t hipLaunchKernel(const void *, dim3, dim3, void **, size_t, cudaStream_t);
#ifndef __CUDA_ARCH__
__asm__(".set hipLaunchKernel, __cudaLaunchKernel");
#endif
