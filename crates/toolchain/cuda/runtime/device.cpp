// The functions that are HIP's under another name, errors, and what a device is.
#define __CUDA_AS(name, hip_name, parameters, arguments)                                                               \
  cudaError_t name parameters {                                                                                        \
    extern cudaError_t hip_name parameters;                                                                            \
    return hip_name arguments;                                                                                         \
  }
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "hip.h"

extern "C" cudaError_t hipDeviceGetAttribute(int *, int attribute, int device);
extern "C" cudaError_t hipDeviceTotalMem(size_t *, int device);
extern "C" cudaError_t hipDeviceGetUuid(cudaUUID_t *, int device);
extern "C" cudaError_t hipDeviceGetP2PAttribute(int *, int attribute, int from, int to);
extern "C" cudaError_t hipDeviceSetLimit(cudaLimit, size_t);
extern "C" cudaError_t hipDeviceGetLimit(size_t *, cudaLimit);
extern "C" cudaError_t hipDeviceGetStreamPriorityRange(int *least, int *greatest);

__attribute__((constructor(101))) static void speak_cuda() { __hipSpeakCuda(cudaGetErrorName); }

const char *cudaGetErrorName(cudaError_t error) {
  switch (error) {
#define __CUDA_ERROR(number, name, text) case name: return #name;
#include <lanedb/errors.h>
#undef __CUDA_ERROR
  }
  return "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
  switch (error) {
#define __CUDA_ERROR(number, name, text) case name: return text;
#include <lanedb/errors.h>
  }
  return "unrecognized error code";
}

cudaError_t cudaRuntimeGetVersion(int *version) {
  if (!version) return __hipRefuse(__func__, cudaErrorInvalidValue, "the pointer is null");
  return *version = CUDART_VERSION, cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }

// As on a real GPU that no profiler watches.
cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

// In CUDA, no priority is lower than the default.
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  const cudaError_t error = hipDeviceGetStreamPriorityRange(least, greatest);
  if (least) *least = 0;
  return error;
}

// All devices are alike.
cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *wanted) {
  if (!device || !wanted) return __hipRefuse(__func__, cudaErrorInvalidValue, "a pointer is null");
  int count;
  return *device = 0, cudaGetDeviceCount(&count);
}

cudaError_t cudaInitDevice(int device, unsigned, unsigned) {
  size_t size;
  return hipDeviceTotalMem(&size, device);
}

cudaError_t cudaDeviceGetP2PAttribute(int *value, cudaDeviceP2PAttr attribute, int from, int to) {
  return hipDeviceGetP2PAttribute(value, attribute - 1, from, to);
}

// The virtual GPU has no cache for these hints to act on, and its printf never runs out of room.
static size_t printf_size = 1 << 20, fetch_size = 64, persisting_size;

static size_t *idle_limit(cudaLimit limit) {
  if (limit == cudaLimitPrintfFifoSize) return &printf_size;
  if (limit == cudaLimitMaxL2FetchGranularity) return &fetch_size;
  return limit == cudaLimitPersistingL2CacheSize ? &persisting_size : nullptr;
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  if (size_t *kept = idle_limit(limit)) return *kept = value, cudaSuccess;
  return hipDeviceSetLimit(limit, value);
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
  if (size_t *kept = idle_limit(limit); kept && value) return *value = *kept, cudaSuccess;
  return hipDeviceGetLimit(value, limit);
}

cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute, const cudaStreamAttrValue *value) {
  if (attribute != cudaStreamAttributeAccessPolicyWindow || !value)
    return __hipRefuse(__func__, cudaErrorInvalidValue, "a stream has no such attribute, or the pointer is null");
  unsigned flags;
  return cudaStreamGetFlags(stream ?: cudaStreamPerThread, &flags);
}

// The limits are those of compute capability 8.0, but for the shared memory that a kernel can ask for.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
  if (!properties) return __hipRefuse(__func__, cudaErrorInvalidValue, "the pointer is null");
  cudaDeviceProp &it = *properties = {};
  const struct { int &field, hip_attribute; } from_hip[] = {
      {it.multiProcessorCount, 63}, {it.maxThreadsPerMultiProcessor, 57}, {it.maxBlocksPerMultiProcessor, 25},
      {it.clockRate, 5},            {it.memoryClockRate, 60},             {it.memoryBusWidth, 59},
      {it.l2CacheSize, 19},         {it.pciBusID, 67}};
  for (auto &row : from_hip)
    if (cudaError_t error = hipDeviceGetAttribute(&row.field, row.hip_attribute, device)) return error;
  if (cudaError_t error = hipDeviceTotalMem(&it.totalGlobalMem, device)) return error;
  if (cudaError_t error = hipDeviceGetUuid(&it.uuid, device)) return error;
  snprintf(it.name, sizeof it.name, "lanedb virtual GPU");
  it.major = 8, it.warpSize = 32, it.regsPerBlock = it.regsPerMultiprocessor = 65536;
  it.maxThreadsPerBlock = it.maxThreadsDim[0] = it.maxThreadsDim[1] = 1024, it.maxThreadsDim[2] = 64;
  it.maxGridSize[0] = INT_MAX, it.maxGridSize[1] = it.maxGridSize[2] = 65535;
  it.sharedMemPerBlock = 48 << 10,
  it.totalConstMem = it.sharedMemPerBlockOptin = it.sharedMemPerMultiprocessor = 64 << 10;
  it.memPitch = INT_MAX, it.textureAlignment = it.surfaceAlignment = 512, it.texturePitchAlignment = 32;
  it.maxTexture1D = it.maxTexture2D[0] = it.maxTexture2DLinear[0] = it.maxSurface2D[0] = 131072;
  it.maxTexture2D[1] = it.maxSurface2D[1] = 65536, it.maxTexture2DLinear[1] = 65000, it.maxTexture2DLinear[2] = 2097120;
  it.maxTexture1DLinear = 1 << 28, it.maxTexture1DLayered[1] = it.maxTexture2DLayered[2] = 2048;
  it.maxSurface1D = it.maxTexture1DLayered[0] = it.maxTexture2DLayered[0] = it.maxTexture2DLayered[1] = 32768;
  for (int axis = 0; axis < 2; axis++) it.maxSurface1DLayered[axis] = it.maxTexture1DLayered[axis];
  for (int axis = 0; axis < 3; axis++) it.maxSurface2DLayered[axis] = it.maxTexture2DLayered[axis];
  it.maxTexture2DGather[0] = it.maxTexture2DGather[1] = 32768;
  it.hostRegisterReadOnlySupported = it.ipcEventSupported = 1;
  for (int axis = 0; axis < 3; axis++) it.maxTexture3D[axis] = it.maxSurface3D[axis] = 16384;
  it.deviceOverlap = it.asyncEngineCount = it.concurrentKernels = it.cooperativeLaunch = it.streamPrioritiesSupported =
      1;
  it.canMapHostMemory = it.unifiedAddressing = it.managedMemory = it.concurrentManagedAccess = it.memoryPoolsSupported =
      1;
  it.hostRegisterSupported = it.canUseHostPointerForRegisteredMem = it.computePreemptionSupported = 1;
  it.globalL1CacheSupported = it.localL1CacheSupported = 1, it.singleToDoublePrecisionPerfRatio = 2;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
  cudaDeviceProp properties;
  if (!value) return __hipRefuse(__func__, cudaErrorInvalidValue, "the pointer is null");
  if (cudaError_t error = cudaGetDeviceProperties(&properties, device)) return error;
  switch (attribute) {
#define __CUDA_ATTRIBUTE(number, name, field) case name: return *value = properties.field, cudaSuccess;
#include <lanedb/attributes.h>
  }
  return __hipRefuse(__func__, cudaErrorInvalidValue, "there is no such attribute");
}
