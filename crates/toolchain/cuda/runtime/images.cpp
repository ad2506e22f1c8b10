// Pitched memory, arrays, textures and surfaces. An array is plain device memory with no gaps between its rows.
#include <lanedb/channels.h>
#include <stdlib.h>

#include "hip.h"

using __cuda::Image;

extern "C" {
cudaError_t hipMemcpy2D(void *, size_t, const void *, size_t, size_t, size_t, cudaMemcpyKind);
cudaError_t hipMemcpy2DAsync(void *, size_t, const void *, size_t, size_t, size_t, cudaMemcpyKind, cudaStream_t);
cudaError_t hipMemset2D(void *, size_t, int, size_t, size_t);
cudaError_t hipMemset2DAsync(void *, size_t, int, size_t, size_t, cudaStream_t);
cudaError_t hipMemcpy3D(const cudaMemcpy3DParms *);
cudaError_t hipMemcpy3DAsync(const cudaMemcpy3DParms *, cudaStream_t);
cudaError_t hipGraphAddMemcpyNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, size_t,
                                  const cudaMemcpy3DParms *);
cudaError_t hipGraphMemcpyNodeSetParams(cudaGraphNode_t, const cudaMemcpy3DParms *);
cudaError_t hipGraphExecMemcpyNodeSetParams(cudaGraphExec_t, cudaGraphNode_t, const cudaMemcpy3DParms *);
}

struct cudaArray : Image {};

#define REQUIRE(condition, error, reason) if (!(condition)) return __hipRefuse(__func__, error, reason)
#define REQUIRE_POINTERS(condition) REQUIRE(condition, cudaErrorInvalidValue, "a pointer is null")

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  size_t size;
  REQUIRE_POINTERS(pitch);
  *pitch = (width + 511) / 512 * 512;
  REQUIRE(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &size), cudaErrorMemoryAllocation,
          "it is too large");
  return cudaMalloc(pointer, size);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *pitched, cudaExtent extent) {
  size_t rows;
  REQUIRE_POINTERS(pitched);
  REQUIRE(!__builtin_mul_overflow(extent.height, extent.depth, &rows), cudaErrorMemoryAllocation, "it is too large");
  pitched->xsize = extent.width, pitched->ysize = extent.height;
  return cudaMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, rows);
}

// HIP's error for this is CUDA's only for a copy of several rows.
#define REQUIRE_PITCH(holds) REQUIRE(holds, cudaErrorInvalidValue, "a pitch is less than the width")

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
  REQUIRE_PITCH(width <= pitch || height == 0);
  return hipMemset2D(to, pitch, value, width, height);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  REQUIRE_PITCH(width <= pitch || height == 0);
  return hipMemset2DAsync(to, pitch, value, width, height, stream);
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  REQUIRE_PITCH(height != 1 || (width <= to_pitch && width <= from_pitch));
  return hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  REQUIRE_PITCH(height != 1 || (width <= to_pitch && width <= from_pitch));
  return hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, stream);
}

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

// The bytes of an element, or 0 unless it has one, two or four channels of one size.
static int element_size(cudaChannelFormatDesc it) {
  const bool is_known = it.x == 32 || it.x == 16 || (it.x == 8 && it.f != cudaChannelFormatKindFloat);
  const bool is_even = it.z == it.w && (it.y == it.x ? it.z == 0 || it.z == it.x : it.y == 0 && it.z == 0);
  return is_known && is_even && it.f < cudaChannelFormatKindNone ? (it.x + it.y + it.z + it.w) / 8 : 0;
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format, cudaExtent extent, unsigned) {
  REQUIRE_POINTERS(array && format);
  const int element = element_size(*format);
  REQUIRE(element, cudaErrorInvalidChannelDescriptor, "an element must have 1, 2 or 4 channels of one size");
  REQUIRE(extent.width && extent.width <= 131072 && extent.height <= 65536 && extent.depth <= 16384,
          cudaErrorInvalidValue, "the array is empty or too large");
  Image image = {nullptr,
                 extent.width * element,
                 {int(extent.width), int(extent.height ?: 1), int(extent.depth ?: 1)},
                 *format,
                 element};
  if (cudaError_t error = cudaMalloc((void **)&image.data, image.pitch * image.size[1] * image.size[2])) return error;
  *array = (cudaArray *)malloc(sizeof(cudaArray));
  if (!*array) cudaFree(image.data);
  REQUIRE(*array, cudaErrorMemoryAllocation, "the host has no memory");
  return **array = {image}, cudaSuccess;
}

cudaError_t cudaMallocArray(cudaArray_t *array, const cudaChannelFormatDesc *format, size_t width, size_t height,
                            unsigned flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  const cudaError_t error = cudaFree(array ? array->data : nullptr);
  return free(array), error;
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *format, cudaArray_const_t array) {
  REQUIRE_POINTERS(format && array);
  return *format = array->format, cudaSuccess;
}

#define REQUIRE_ROWS(array, x, y, width, height)                                                                       \
  REQUIRE(array &&x <= array->pitch && width <= array->pitch - x && y <= size_t(array->size[1]) &&                     \
              height <= array->size[1] - y,                                                                            \
          cudaErrorInvalidValue, "the rectangle is not within the array")

static char *at(cudaArray_const_t array, size_t x, size_t y) { return array->data + y * array->pitch + x; }

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t size, cudaMemcpyKind kind) {
  REQUIRE_ROWS(to, x, y, 0, 0);
  return cudaMemcpy(at(to, x, y), from, size, kind);
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                                cudaMemcpyKind kind) {
  REQUIRE_ROWS(from, x, y, 0, 0);
  return cudaMemcpy(to, at(from, x, y), size, kind);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                                size_t height, cudaMemcpyKind kind) {
  REQUIRE_ROWS(to, x, y, width, height);
  return cudaMemcpy2D(at(to, x, y), to->pitch, from, pitch, width, height, kind);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                                     size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  REQUIRE_ROWS(to, x, y, width, height);
  return cudaMemcpy2DAsync(at(to, x, y), to->pitch, from, pitch, width, height, kind, stream);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                  size_t height, cudaMemcpyKind kind) {
  REQUIRE_ROWS(from, x, y, width, height);
  return cudaMemcpy2D(to, pitch, at(from, x, y), from->pitch, width, height, kind);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                                       size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  REQUIRE_ROWS(from, x, y, width, height);
  return cudaMemcpy2DAsync(to, pitch, at(from, x, y), from->pitch, width, height, kind, stream);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t x,
                                     size_t y, size_t width, size_t height, cudaMemcpyKind kind) {
  REQUIRE_ROWS(from, x, y, width, height);
  return cudaMemcpy2DToArray(to, to_x, to_y, at(from, x, y), from->pitch, width, height, kind);
}

// The same copy between pitched pointers. With an array, widths count its elements and not bytes.
static cudaMemcpy3DParms without_arrays(cudaMemcpy3DParms copy) {
  if (cudaArray_t array = copy.srcArray ?: copy.dstArray) copy.extent.width *= array->element_size;
  auto replace = [](cudaArray_t &array, cudaPos &position, cudaPitchedPtr &pointer) {
    if (!array) return;
    pointer = {array->data, array->pitch, array->pitch, size_t(array->size[1])};
    position.x *= array->element_size, array = nullptr;
  };
  replace(copy.srcArray, copy.srcPos, copy.srcPtr);
  replace(copy.dstArray, copy.dstPos, copy.dstPtr);
  return copy;
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *copy) {
  REQUIRE_POINTERS(copy);
  const cudaMemcpy3DParms plain = without_arrays(*copy);
  return hipMemcpy3D(&plain);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, cudaStream_t stream) {
  REQUIRE_POINTERS(copy);
  const cudaMemcpy3DParms plain = without_arrays(*copy);
  return hipMemcpy3DAsync(&plain, stream);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                                   const cudaMemcpy3DParms *copy) {
  REQUIRE_POINTERS(copy);
  const cudaMemcpy3DParms plain = without_arrays(*copy);
  return hipGraphAddMemcpyNode(node, graph, after, count, &plain);
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms *copy) {
  REQUIRE_POINTERS(copy);
  const cudaMemcpy3DParms plain = without_arrays(*copy);
  return hipGraphMemcpyNodeSetParams(node, &plain);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms *copy) {
  REQUIRE_POINTERS(copy);
  const cudaMemcpy3DParms plain = without_arrays(*copy);
  return hipGraphExecMemcpyNodeSetParams(exec, node, &plain);
}

// It has no data if the description is of nothing that can be sampled.
static Image describe(const cudaResourceDesc &resource) {
  const auto &line = resource.res.linear;
  const auto &plane = resource.res.pitch2D;
  if (resource.resType == cudaResourceTypeArray && resource.res.array.array) return *resource.res.array.array;
  if (resource.resType == cudaResourceTypeLinear)
    if (int element = element_size(line.desc))
      return {(char *)line.devPtr, 0, {int(line.sizeInBytes / element), 1, 1}, line.desc, element};
  if (resource.resType == cudaResourceTypePitch2D && plane.width && plane.height)
    if (int element = element_size(plane.desc))
      return {(char *)plane.devPtr, plane.pitchInBytes, {int(plane.width), int(plane.height), 1}, plane.desc, element};
  return {};
}

// The copy has a stream of its own, so that it waits for none of the program's work.
static cudaError_t publish(unsigned long long *object, const Image &image) {
  cudaStream_t stream;
  if (cudaError_t error = cudaMalloc((void **)object, sizeof image)) return error;
  if (cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) return error;
  const cudaError_t error = cudaMemcpyAsync((void *)*object, &image, sizeof image, cudaMemcpyHostToDevice, stream)
                                ?: cudaStreamSynchronize(stream);
  return cudaStreamDestroy(stream), error;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *resource,
                                    const cudaTextureDesc *sampling, const cudaResourceViewDesc *view) {
  REQUIRE_POINTERS(texture && resource && sampling);
  REQUIRE(!view && !sampling->sRGB, cudaErrorNotSupported, "lanedb has no resource views and no sRGB textures");
  Image image = describe(*resource);
  REQUIRE(image.data, cudaErrorInvalidValue, "the resource is null, empty or of an unknown format");
  const bool is_integer = image.format.f != cudaChannelFormatKindFloat,
             is_line = resource->resType == cudaResourceTypeLinear;
  const bool is_normalized = sampling->readMode == cudaReadModeNormalizedFloat;
  REQUIRE(!(is_normalized && image.format.x == 32), cudaErrorInvalidNormSetting,
          "channels of 32 bits can't be normalized");
  REQUIRE(is_line || !is_integer || is_normalized || sampling->filterMode == cudaFilterModePoint,
          cudaErrorInvalidFilterSetting, "integers can't be filtered");
  // Linear memory has no addressing modes, and gives zeros beyond its ends.
  if (is_line) image.sampling.readMode = sampling->readMode;
  else image.sampling = *sampling;
  return publish(texture, image);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const cudaResourceDesc *resource) {
  REQUIRE_POINTERS(surface && resource);
  REQUIRE(resource->resType == cudaResourceTypeArray && resource->res.array.array, cudaErrorInvalidValue,
          "a surface needs an array");
  return publish(surface, describe(*resource));
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) { return cudaFree((void *)texture); }
cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) { return cudaFree((void *)surface); }
