// Textures and surfaces. They are sampled in software, by the formulas of CUDA's programming guide.
#pragma once
#include "channels.h"
#include "directed.h"
#include "math.h"

namespace __cuda {
// Each channel as the bits of a float, or as an integer.
struct Texel { unsigned channels[4]; };

__device__ inline Texel fetch(const Image &image, int x, int y, int z) {
  Texel texel = {};
  const bool is_float = image.format.f == cudaChannelFormatKindFloat;
  const bool is_normalized = !is_float && image.sampling.readMode == cudaReadModeNormalizedFloat;
  if (unsigned(x) >= unsigned(image.size[0]) || unsigned(y) >= unsigned(image.size[1]) ||
      unsigned(z) >= unsigned(image.size[2])) {
    for (int i = 0; i < 4; i++) texel.channels[i] = as<unsigned>(image.sampling.borderColor[i]);
    return texel;
  }
  const char *element = image.data + (size_t(z) * image.size[1] + y) * image.pitch + size_t(x) * image.element_size;
  const int bits = image.format.x;
  for (int i = 0; i < image.element_size * 8 / bits; i++) {
    unsigned raw = bits == 32   ? ((unsigned *)element)[i]
                   : bits == 16 ? ((uint16_t *)element)[i]
                                : ((uint8_t *)element)[i];
    const bool is_signed = image.format.f == cudaChannelFormatKindSigned;
    if (is_signed) raw = int(raw << (32 - bits)) >> (32 - bits);
    if (is_float && bits == 16) raw = as<unsigned>(float(as<_Float16>(uint16_t(raw))));
    if (is_normalized) raw = as<unsigned>(max(int(raw) / float((1 << (bits - is_signed)) - 1), -1.f));
    texel.channels[i] = raw;
  }
  return texel;
}

// The element that an index stands for. One that stays outside is the border's.
__CUDA_DEVICE int addressed(const Image &image, int axis, int index) {
  const int size = image.size[axis];
  const cudaTextureAddressMode mode = image.sampling.addressMode[axis];
  if (mode == cudaAddressModeBorder) return index;
  if (mode == cudaAddressModeClamp || !image.sampling.normalizedCoords) return min(max(index, 0), size - 1);
  const int period = mode == cudaAddressModeWrap ? size : 2 * size, within = (index % period + period) % period;
  return within < size ? within : period - 1 - within;
}

// The first `axes` coordinates count. `layer` is the index along the last axis if that isn't one of them.
__device__ inline Texel sample(const Image &image, int axes, float x, float y, float z, int layer) {
  const bool is_linear = image.sampling.filterMode == cudaFilterModeLinear;
  float position[] = {x, y, z}, weight[3] = {};
  int near[3][2] = {{}, {}, {min(max(layer, 0), image.size[2] - 1)}};
  for (int axis = 0; axis < axes; axis++) {
    float at = position[axis] * (image.sampling.normalizedCoords ? image.size[axis] : 1);
    // A weight has eight bits after the point.
    if (is_linear) at = floorf((at - .5f) * 256 + .5f) / 256, weight[axis] = at - floorf(at);
    for (int side = 0; side <= is_linear; side++)
      near[axis][side] = addressed(image, axis, int(min(max(floorf(at), -1e9f), 1e9f)) + side);
  }
  if (!is_linear) return fetch(image, near[0][0], near[1][0], near[2][0]);
  float sums[4] = {};
  for (int corner = 0; corner < 1 << axes; corner++) {
    float share = 1;
    for (int axis = 0; axis < axes; axis++) share *= corner >> axis & 1 ? weight[axis] : 1 - weight[axis];
    if (share == 0) continue;
    const Texel texel = fetch(image, near[0][corner & 1], near[1][corner >> 1 & 1], near[2][corner >> 2]);
    for (int i = 0; i < 4; i++) sums[i] += share * as<float>(texel.channels[i]);
  }
  return {{as<unsigned>(sums[0]), as<unsigned>(sums[1]), as<unsigned>(sums[2]), as<unsigned>(sums[3])}};
}

template <class T> __CUDA_DEVICE T narrowed(Texel texel) {
  typename Channels<T>::Scalar channels[Channels<T>::count];
  for (int i = 0; i < Channels<T>::count; i++) __builtin_memcpy(&channels[i], &texel.channels[i], sizeof channels[i]);
  return __builtin_bit_cast(T, channels);
}

// Where a surface has the `T` that is `x` bytes into a row, or null if the access is to do nothing.
template <class T>
__CUDA_DEVICE T *place(cudaSurfaceObject_t surface, int x, int y, int z, cudaSurfaceBoundaryMode mode) {
  const Image &image = *(const Image *)surface;
  const int last[] = {image.size[0] * image.element_size - int(sizeof(T)), image.size[1] - 1, image.size[2] - 1};
  const int at[] = {min(max(x, 0), last[0]), min(max(y, 0), last[1]), min(max(z, 0), last[2])};
  if (mode != cudaBoundaryModeClamp && (at[0] != x || at[1] != y || at[2] != z)) {
    if (mode == cudaBoundaryModeTrap) __builtin_trap();
    return nullptr;
  }
  return (T *)(image.data + (size_t(at[2]) * image.size[1] + at[1]) * image.pitch + at[0]);
}
} // namespace __cuda

#define __CUDA_ITEMS(...) __VA_ARGS__
#define __CUDA_TEXTURE(name, parameters, arguments, function, ...)                                                     \
  template <class T> __CUDA_DEVICE T name(cudaTextureObject_t texture, __CUDA_ITEMS parameters) {                      \
    return __cuda::narrowed<T>(__cuda::function(*(const __cuda::Image *)texture, __VA_ARGS__));                        \
  }                                                                                                                    \
  template <class T> __CUDA_DEVICE void name(T *result, cudaTextureObject_t texture, __CUDA_ITEMS parameters) {        \
    *result = name<T>(texture, __CUDA_ITEMS arguments);                                                                \
  }
__CUDA_TEXTURE(tex1Dfetch, (int x), (x), fetch, x, 0, 0)
__CUDA_TEXTURE(tex1D, (float x), (x), sample, 1, x, 0, 0, 0)
__CUDA_TEXTURE(tex2D, (float x, float y), (x, y), sample, 2, x, y, 0, 0)
__CUDA_TEXTURE(tex3D, (float x, float y, float z), (x, y, z), sample, 3, x, y, z, 0)
__CUDA_TEXTURE(tex1DLayered, (float x, int layer), (x, layer), sample, 1, x, 0, 0, layer)
__CUDA_TEXTURE(tex2DLayered, (float x, float y, int layer), (x, y, layer), sample, 2, x, y, 0, layer)

#define __CUDA_SURFACE(name, parameters, arguments, ...)                                                               \
  template <class T> __CUDA_DEVICE T name##read(cudaSurfaceObject_t surface, __CUDA_ITEMS parameters,                  \
                                                cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                 \
    const T *from = __cuda::place<T>(surface, __VA_ARGS__, mode);                                                      \
    return from ? *from : T();                                                                                         \
  }                                                                                                                    \
  template <class T> __CUDA_DEVICE void name##read(T *result, cudaSurfaceObject_t surface, __CUDA_ITEMS parameters,    \
                                                   cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {              \
    *result = name##read<T>(surface, __CUDA_ITEMS arguments, mode);                                                    \
  }                                                                                                                    \
  template <class T> __CUDA_DEVICE void name##write(T value, cudaSurfaceObject_t surface, __CUDA_ITEMS parameters,     \
                                                    cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {             \
    if (T *to = __cuda::place<T>(surface, __VA_ARGS__, mode)) *to = value;                                             \
  }
__CUDA_SURFACE(surf1D, (int x), (x), x, 0, 0)
__CUDA_SURFACE(surf2D, (int x, int y), (x, y), x, y, 0)
__CUDA_SURFACE(surf3D, (int x, int y, int z), (x, y, z), x, y, z)
__CUDA_SURFACE(surf1DLayered, (int x, int layer), (x, layer), x, 0, layer)
__CUDA_SURFACE(surf2DLayered, (int x, int y, int layer), (x, y, layer), x, y, layer)
