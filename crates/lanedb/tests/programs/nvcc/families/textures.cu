#include "family.h"

struct Textures {
  cudaTextureObject_t point[4], linear[4], plain, bytes, line, volume, layers;
  cudaSurfaceObject_t surface;
};

__global__ void textures(Table *table, Textures all) {
  Thread t(table);
  // Sixteenths, whose weights are exact.
  const float x = (int(t.index * 37 % 160) - 48) / 64.f, y = (int(t.index * 11 % 48) - 16) / 16.f;
  for (int mode = 0; mode < 4; mode++)
    RECORD(tex2D<float>(all.point[mode], x, y)), RECORD(tex2D<float>(all.linear[mode], x, y));
  RECORD(tex2D<float>(all.plain, t.index / 61.f, .5f));
  RECORD(tex2D<float>(all.plain, 4 * x, 4 * y)), RECORD(tex1Dfetch<uchar4>(all.line, t.index - 5));
  RECORD(tex1Dfetch<float4>(all.bytes, t.index % 16).y), RECORD(tex3D<float>(all.volume, 4 * x, 2 * y, 2 * x));
  RECORD(tex2DLayered<float>(all.layers, 4 * x, 2 * y, t.index % 2));
  RECORD(surf2Dread<float>(all.surface, t.index % 6 * 4, t.index / 50, cudaBoundaryModeClamp));
  RECORD(surf2Dread<float>(all.surface, t.index % 6 * 4, t.index / 50, cudaBoundaryModeZero));
}

static cudaTextureObject_t texture_of(cudaResourceDesc resource, int mode, int filter, int normalized, int read = 0) {
  cudaTextureDesc sampling = {};
  cudaTextureObject_t texture = 0;
  for (auto &axis : sampling.addressMode) axis = cudaTextureAddressMode(mode);
  sampling.filterMode = cudaTextureFilterMode(filter), sampling.normalizedCoords = normalized;
  sampling.readMode = cudaTextureReadMode(read);
  if (cudaError_t error = cudaCreateTextureObject(&texture, &resource, &sampling, nullptr))
    puts(cudaGetErrorName(error));
  return texture;
}

static cudaResourceDesc array_of(float *pixels, cudaExtent extent, unsigned flags) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource = {};
  cudaMemcpy3DParms copy = {};
  cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags);
  copy.srcPtr = make_cudaPitchedPtr(pixels, 16, 4, extent.height), copy.dstArray = resource.res.array.array;
  copy.extent = {4, extent.height, extent.depth ? extent.depth : 1}, copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
  return resource;
}

FAMILY(textures) {
  float pixels[16];
  unsigned char bytes[64];
  for (int i = 0; i < 64; i++) pixels[i % 16] = i * i % 23 + 1, bytes[i] = i * 37;
  const cudaResourceDesc plane = array_of(pixels, {4, 4, 0}, cudaArraySurfaceLoadStore);
  cudaResourceDesc line = {cudaResourceTypeLinear};
  cudaMalloc(&line.res.linear.devPtr, 64), cudaMemcpy(line.res.linear.devPtr, bytes, 64, cudaMemcpyHostToDevice);
  line.res.linear.desc = cudaCreateChannelDesc<uchar4>(), line.res.linear.sizeInBytes = 64;
  Textures all;
  for (int mode = 0; mode < 4; mode++)
    all.point[mode] = texture_of(plane, mode, 0, 1), all.linear[mode] = texture_of(plane, mode, 1, 1);
  all.plain = texture_of(plane, 0, 1, 0), all.line = texture_of(line, 1, 0, 0),
  all.bytes = texture_of(line, 1, 0, 0, 1);
  all.volume = texture_of(array_of(pixels, {4, 2, 2}, 0), 1, 0, 0);
  all.layers = texture_of(array_of(pixels, {4, 2, 2}, cudaArrayLayered), 1, 1, 0);
  cudaCreateSurfaceObject(&all.surface, &plane);
  tabulate(textures, all);
}
