/* Many programs include the driver API's header and use only the runtime. lanedb has none of the driver's functions. */
#pragma once
#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION 12040

typedef unsigned long long CUdeviceptr;
typedef int CUdevice;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
