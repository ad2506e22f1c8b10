/* CUDA's runtime API, for C and C++. */
#pragma once
#include "driver_types.h"

#define CUDART_VERSION 12040
#define __CUDART_API_VERSION CUDART_VERSION
#define __CUDA_RUNTIME_API_H__

/* With a default stream for each thread, a source calls other symbols, which end as NVIDIA's do. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __CUDA_SYMBOL(name) __asm__(name "_ptsz")
#else
#define __CUDA_SYMBOL(name) __asm__(name)
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define __CUDA_OWN(name, parameters, arguments) cudaError_t name parameters __CUDA_SYMBOL(#name);
#ifndef __CUDA_AS
#define __CUDA_AS(name, hip_name, parameters, arguments) __CUDA_OWN(name, parameters, arguments)
#endif
#include "lanedb/adapted.h"
#include "lanedb/forwarded.h"
#undef __CUDA_AS
#undef __CUDA_OWN

const char *cudaGetErrorName(cudaError_t error);
const char *cudaGetErrorString(cudaError_t error);
struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind kind);

#ifdef __cplusplus
}
#endif
