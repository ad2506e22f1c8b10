/* CUDA's qualifiers. A compiler for the host alone ignores those that say where code runs. */
#pragma once

#ifndef __LANEDB_NVCC__
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#else
#define __LANEDB_FIRST(first, ...) first
#define __launch_bounds__(...) __attribute__((amdgpu_flat_work_group_size(1, __LANEDB_FIRST(__VA_ARGS__, 0))))
#endif

#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __maxnreg__(count)
#define __grid_constant__
#define __device_builtin__
#define CUDARTAPI
#define CUDART_CB

/* How these headers declare a function for the device, and one for both sides. */
#define __CUDA_DEVICE __device__ __forceinline__
#define __CUDA_BOTH __host__ __device__ __forceinline__

/* Makes each use of what it marks an error that says what lanedb lacks. */
#if defined(__clang__) || __GNUC__ >= 12
#define __CUDA_ABSENT(what) __attribute__((unavailable("lanedb nvcc doesn't have " what)))
#else
#define __CUDA_ABSENT(what) __attribute__((deprecated("lanedb nvcc doesn't have " what)))
#endif

#ifdef __cplusplus
#define __CUDA_DEFAULT(value) = value
#else
#define __CUDA_DEFAULT(value)
#endif
