/* Many programs include the driver API's header and use only the runtime. lanedb has none of the driver's functions. */
#pragma once
#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION 12040

typedef unsigned long long CUdeviceptr;
typedef int CUdevice;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;

#ifdef __cplusplus
#define __CUDA_NO_DRIVER __attribute__((unavailable("lanedb nvcc has CUDA's runtime API, and not its driver API")))
int cuInit(...) __CUDA_NO_DRIVER;
int cuDeviceGet(...) __CUDA_NO_DRIVER;
int cuCtxCreate(...) __CUDA_NO_DRIVER;
int cuModuleLoad(...) __CUDA_NO_DRIVER;
int cuMemAlloc(...) __CUDA_NO_DRIVER;
int cuLaunchKernel(...) __CUDA_NO_DRIVER;
#endif
