// Textures and surfaces, which unoptimized code reaches in the device library. See cases.h.
#include "cases.h"

__global__ void sample(hipTextureObject_t texture, int *out) {
  out[threadIdx.x] = tex2D<int>(texture, threadIdx.x % 16, threadIdx.x / 16); // case unwritten_texels: uninitialized // case two_streams: race
}

__global__ void paint(hipSurfaceObject_t surface) {
  surf2Dwrite(1, surface, threadIdx.x % 16 * 4, threadIdx.x / 16); // case two_streams: race
}

void paint_and_sample(int painters, hipStream_t stream) {
  hipResourceDesc resource = {hipResourceTypeArray};
  const hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  const hipTextureDesc settings = {};
  hipTextureObject_t texture;
  hipSurfaceObject_t surface;
  must(hipMallocArray(&resource.res.array.array, &format, 16, 16));
  must(hipCreateTextureObject(&texture, &resource, &settings, nullptr)), must(hipCreateSurfaceObject(&surface, &resource));
  int *out = zeros();
  paint<<<1, painters, 0, stream>>>(surface);
  sample<<<1, 256>>>(texture, out);
}

void list_cases() {
  CASE(in_order, paint_and_sample(256, nullptr)); // case in_order: clean
  CASE(unwritten_texels, paint_and_sample(200, nullptr));
  CASE(two_streams, paint_and_sample(256, new_stream()));
}
