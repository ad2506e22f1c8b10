// What the tests of textures share.
#pragma once
#include <cmath>
#include <initializer_list>

#include "expect.h"

using Texture = hipTextureObject_t;

// gfx90a has no instructions to gather, or to sample at a level.
bool is_gfx90a;
#ifdef __gfx90a__
#define ELSEWHERE(...) 0.f
#else
#define ELSEWHERE(...) __VA_ARGS__
#endif

// The values that a function of the index gives on the device.
template <class F> __global__ void evaluate(float *out, F f) { out[threadIdx.x] = f(threadIdx.x); }

template <class F> void yields(std::initializer_list<float> wanted, F f, int line = __builtin_LINE()) {
  float *device, found[16];
  must(hipMalloc(&device, sizeof found));
  evaluate<<<1, wanted.size()>>>(device, f);
  must(hipMemcpy(found, device, 4 * wanted.size(), hipMemcpyDeviceToHost));
  for (size_t i = 0; i < wanted.size(); i++) {
    if (std::fabs(found[i] - wanted.begin()[i]) <= 1e-6f) continue;
    std::fprintf(stderr, "line %d: value %zu is %g\n", line, i, found[i]);
    std::exit(1);
  }
  must(hipFree(device));
}

template <class T> hipArray_t filled(hipExtent extent, const T *texels, unsigned flags = 0) {
  hipArray_t array;
  hipChannelFormatDesc format = hipCreateChannelDesc<T>();
  must(hipMalloc3DArray(&array, &format, extent, flags));
  hipMemcpy3DParms copy{};
  copy.extent = {extent.width, extent.height ?: 1, extent.depth ?: 1};
  copy.srcPtr = {(void *)texels, extent.width * sizeof(T), extent.width, copy.extent.height};
  copy.dstArray = array;
  copy.kind = hipMemcpyHostToDevice;
  if (texels) must(hipMemcpy3D(&copy));
  return array;
}

hipResourceDesc resource_of(hipArray_t array) { return {hipResourceTypeArray, {{array}}}; }

Texture make(hipResourceDesc resource, hipTextureDesc sampling = {}) {
  Texture texture;
  must(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

hipTextureDesc sampling(hipTextureAddressMode mode, bool blends, bool normalized) {
  hipTextureDesc result{{mode, mode, mode}, hipTextureFilterMode(blends)};
  result.normalizedCoords = normalized;
  return result;
}

hipSurfaceObject_t surface_of(hipArray_t array) {
  hipSurfaceObject_t surface;
  hipResourceDesc resource = resource_of(array);
  must(hipCreateSurfaceObject(&surface, &resource));
  return surface;
}
