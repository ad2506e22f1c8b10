// `__half`, `__half2` and their functions.
#pragma once
#include "lanedb/formats.h"

#define __ONE __half
#define __TWO __half2
#define __ONE_RAW __half_raw
#define __TWO_RAW __half2_raw
#define __FORMAT __cuda::Binary16
#define __NAME(before, after) before##half##after
#define __DUPLICATE __half2half2
#define __ATOMIC_SINCE 700
#include "lanedb/small_float.h"

typedef __half half;
typedef __half2 half2;
typedef __half nv_half;
typedef __half2 nv_half2;
typedef __half __nv_half;
typedef __half2 __nv_half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
