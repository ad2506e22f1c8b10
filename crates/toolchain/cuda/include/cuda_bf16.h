// `__nv_bfloat16`, `__nv_bfloat162` and their functions.
#pragma once
#include "lanedb/formats.h"

#define __ONE __nv_bfloat16
#define __TWO __nv_bfloat162
#define __ONE_RAW __nv_bfloat16_raw
#define __TWO_RAW __nv_bfloat162_raw
#define __FORMAT __cuda::Brain16
#define __NAME(before, after) before##bfloat16##after
#define __DUPLICATE __bfloat162bfloat162
#define __ATOMIC_SINCE 0
#include "lanedb/small_float.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
