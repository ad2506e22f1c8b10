/* NVTX, whose calls do nothing unless a profiler is attached. None ever is. */
#pragma once
#include <stdint.h>

typedef uint64_t nvtxRangeId_t;
#define NVTX_NO_PUSH_POP_TRACKING (-2)

static __inline__ void nvtxMarkA(const char *message) { (void)message; }
static __inline__ int nvtxRangePushA(const char *message) { return (void)message, NVTX_NO_PUSH_POP_TRACKING; }
static __inline__ int nvtxRangePop(void) { return NVTX_NO_PUSH_POP_TRACKING; }
static __inline__ nvtxRangeId_t nvtxRangeStartA(const char *message) { return (void)message, 0; }
static __inline__ void nvtxRangeEnd(nvtxRangeId_t range) { (void)range; }
#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
