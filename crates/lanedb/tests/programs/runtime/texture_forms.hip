// Cube maps, and the forms of image instructions that depend on the optimizer.
#include "textures.h"

const float square[] = {0, 4, 8, 20};

// Without optimization, the offsets of a buffer instruction are in registers.
void buffers() {
  float *memory = zeroed<float>(4);
  must(hipMemcpy(memory, square, sizeof square, hipMemcpyHostToDevice));
  hipResourceDesc resource{hipResourceTypeLinear};
  resource.res.linear = {memory, hipCreateChannelDesc<float>(), sizeof square};
  Texture buffer = make(resource);
  yields({0, 4, 8, 20, 0}, [=] __device__(int i) { return tex1Dfetch<float>(buffer, i); });
}

// The optimizer gives an instruction 16-bit data or coordinates where the program has no wider ones.
void halves() {
  const float4 texels[] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}, {.1f, 14, 15, 16}};
  hipArray_t array = filled({2, 2, 0}, texels);
  Texture texture = make(resource_of(array));
  yields({6, 18, 30, 29.09375f}, [=] __device__(int i) {
    float4 texel = tex2D<float4>(texture, i % 2, i / 2);
    return _Float16(_Float16(texel.x) + _Float16(texel.y)) + _Float16(texel.z);
  });
  hipSurfaceObject_t surface = surface_of(array);
  yields({2, 6, 10, 14}, [=] __device__(int i) {
    auto image = (unsigned ADDRESS_SPACE_CONSTANT *)surface;
    volatile unsigned short x = i % 2, y = i / 2;
    return __ockl_image_load_2D(image, int2(x, y).data).y;
  });
}

void cubes() {
  float texels[12][4];
  for (int at = 0; at < 48; at++) texels[at / 4][at % 4] = at / 4 * 10 + at % 4;
  hipArray_t array = filled({2, 2, 6}, *texels, hipArrayCubemap | hipArraySurfaceLoadStore);
  Texture cube = make(resource_of(array), sampling(hipAddressModeWrap, false, true));
  // By the table of faces in CUDA's guide, (s, t) is (-z, -y), (z, -y), (x, z), (x, -z), (x, -y) and (-x, -y).
  yields({0, 11, 23, 31, 41, 50}, [=] __device__(int i) {
    auto along = [=](int axis) { return i / 2 != axis ? 1.f : i % 2 ? -3.f : 3.f; };
    return texCubemap<float>(cube, along(0), along(1), along(2));
  });
  Texture two = make(resource_of(filled({2, 2, 12}, *texels, hipArrayCubemap | hipArrayLayered)),
                     sampling(hipAddressModeClamp, true, true));
  yields({41.5, 101.5, 101.5}, [=] __device__(int i) { return texCubemapLayered<float>(two, 0, 0, 1, i); });
  hipSurfaceObject_t surface = surface_of(array);
  yields({2, 12, 22}, [=] __device__(int face) {
    float texel;
    surfCubemapread(&texel, surface, 0, 1, face);
    return texel;
  });
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  for (hipExtent extent : {hipExtent{2, 3, 6}, {2, 2, 5}, {2, 2, 12}})
    gives(hipErrorInvalidValue, hipMalloc3DArray(&array, &format, extent, hipArrayCubemap));
}

int main() { RUN(buffers), RUN(halves), RUN(cubes); }
