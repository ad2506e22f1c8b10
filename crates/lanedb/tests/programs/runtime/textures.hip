// Arrays, textures and surfaces. With an argument, a kernel makes the mistake that it names.
#include "textures.h"

const float square[] = {0, 4, 8, 20}, line[] = {10, 20, 30}, cube[] = {0, 1, 2, 3, 4, 5, 6, 7};

void filters() {
  hipResourceDesc plane = resource_of(filled({2, 2, 0}, square));
  Texture blended = make(plane, sampling(hipAddressModeClamp, true, false)), nearest = make(plane);
  yields({0, 2, 4, 4}, [=] __device__(int i) { return tex2D<float>(blended, .5f + .5f * i, .5f); });
  yields({8}, [=] __device__(int) { return tex2D<float>(blended, 1, 1); });
  // A weight has 8 bits.
  yields({4 * 26 / 256.f}, [=] __device__(int) { return tex2D<float>(blended, .6f, 0); });
  yields({8, 8, 20}, [=] __device__(int i) { return tex2D<float>(nearest, -.5f + 1.49f * i, 1.99f); });
  if (is_gfx90a) return;
  yields({8, 20, 4, 0}, [=] __device__(int i) { return ELSEWHERE(tex2Dgather<float4>(blended, 1, 1, 1).data[i]); });
}

void edges() {
  hipResourceDesc row = resource_of(filled({3, 0, 0}, line));
  auto beyond = [&](hipTextureAddressMode mode, std::initializer_list<float> wanted, int at = __builtin_LINE()) {
    Texture texture = make(row, sampling(mode, false, true));
    yields(wanted, [=] __device__(int i) { return tex1D<float>(texture, (i - 1.5f) / 3); }, at);
  };
  beyond(hipAddressModeWrap, {20, 30, 10, 20, 30, 10, 20});
  beyond(hipAddressModeClamp, {10, 10, 10, 20, 30, 30, 30});
  beyond(hipAddressModeMirror, {20, 10, 10, 20, 30, 30, 20});
  beyond(hipAddressModeBorder, {0, 0, 10, 20, 30, 0, 0});
  Texture fading = make(row, sampling(hipAddressModeBorder, true, false));
  yields({5, 15, 25, 15}, [=] __device__(int i) { return tex1D<float>(fading, i); });
}

void shapes() {
  Texture volume = make(resource_of(filled({2, 2, 2}, cube)));
  yields({1, 3, 5, 7}, [=] __device__(int i) { return tex3D<float>(volume, 1, i % 2, i / 2); });
  Texture planes = make(resource_of(filled({2, 2, 2}, cube, hipArrayLayered)), sampling(hipAddressModeClamp, true, false));
  yields({1.5, 5.5, 5.5}, [=] __device__(int i) { return tex2DLayered<float>(planes, 1, 1, i); });
  Texture lines = make(resource_of(filled({2, 0, 4}, cube, hipArrayLayered)));
  yields({1, 3, 5, 7}, [=] __device__(int i) { return tex1DLayered<float>(lines, 1, i); });
}

void formats() {
  const char4 bytes[] = {{-128, -127, 0, 127}};
  hipResourceDesc small = resource_of(filled({1, 0, 0}, bytes));
  hipTextureDesc normalizing{};
  normalizing.readMode = hipReadModeNormalizedFloat;
  Texture elements = make(small), fractions = make(small, normalizing);
  yields({-128, -127, 0, 127}, [=] __device__(int i) { return tex1D<char4>(elements, 0).data[i]; });
  yields({-1, -1, 0, 1}, [=] __device__(int i) { return tex1D<float4>(fractions, 0).data[i]; });
  const uchar4 colour[] = {{0, 188, 255, 51}};
  normalizing.sRGB = 1;
  Texture srgb = make(resource_of(filled({1, 0, 0}, colour)), normalizing);
  yields({0, .5028865f, 1, .2f}, [=] __device__(int i) { return tex1D<float4>(srgb, 0).data[i]; });
}

#pragma clang diagnostic ignored "-Wdeprecated-declarations"
texture<float, 1> reference;

void linear() {
  float *memory = zeroed<float>(128);
  must(hipMemcpy2D(memory, 256, square, 8, 8, 2, hipMemcpyHostToDevice));
  hipResourceDesc resource{hipResourceTypeLinear};
  resource.res.linear = {memory, hipCreateChannelDesc<float2>(), 33 * 8};
  Texture buffer = make(resource);
  yields({4, 20, 0}, [=] __device__(int i) { return tex1Dfetch<float2>(buffer, 32 * i).y; });
  resource = {hipResourceTypePitch2D};
  resource.res.pitch2D = {memory, hipCreateChannelDesc<float>(), 2, 2, 256};
  Texture pitched = make(resource, sampling(hipAddressModeClamp, true, false));
  yields({8}, [=] __device__(int) { return tex2D<float>(pitched, 1, 1); });
  must(hipGetTextureObjectResourceDesc(&(resource = {}), pitched));
  expect(resource.res.pitch2D.devPtr == memory && resource.res.pitch2D.pitchInBytes == 256);
  size_t offset;
  must(hipBindTexture(&offset, reference, memory + 65, 4));
  yields({20}, [=] __device__(int) { return tex1Dfetch(reference, offset / 4); });
  must(hipUnbindTexture(reference));
  float border[4] = {1, 2, 3, 4}, read[4];
  must(hipTexRefSetBorderColor(&reference, border));
  must(hipTexRefGetBorderColor(read, &reference));
  expect(!std::memcmp(border, read, sizeof read));
}

extern "C" hipError_t hipMipmappedArrayGetMemoryRequirements(size_t[2], hipMipmappedArray_t, int) __attribute__((weak));

void levels() {
  hipMipmappedArray_t pyramid;
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  gives(hipErrorInvalidValue, hipMallocMipmappedArray(&pyramid, &format, {2, 2, 0}, 3));
  must(hipMallocMipmappedArray(&pyramid, &format, {2, 2, 0}, 2));
  size_t alignment_and_size[2];
  must(hipMipmappedArrayGetMemoryRequirements(alignment_and_size, pyramid, 0));
  expect(alignment_and_size[1] == 5 * sizeof(float));
  for (int level = 0; level < 2; level++) {
    hipArray_t array;
    must(hipGetMipmappedArrayLevel(&array, pyramid, level));
    must(hipMemcpyToArray(array, 0, 0, level ? line : square, level ? 4 : 16, hipMemcpyHostToDevice));
  }
  hipResourceDesc resource{hipResourceTypeMipmappedArray};
  resource.res.mipmap.mipmap = pyramid;
  hipTextureDesc between = sampling(hipAddressModeClamp, false, true);
  between.mipmapFilterMode = hipFilterModeLinear;
  between.maxMipmapLevelClamp = 9;
  Texture texture = make(resource, between);
  if (is_gfx90a) return;
  yields({20, 15, 10, 10}, [=] __device__(int i) { return ELSEWHERE(tex2DLod<float>(texture, .75f, .75f, .5f * i)); });
  yields({20, 20, 10},
         [=] __device__(int i) { return ELSEWHERE(tex2DGrad<float>(texture, .75f, .75f, {.5f * i, 0}, {0, 0})); });
  must(hipDestroyTextureObject(texture));
  must(hipFreeMipmappedArray(pyramid));
}

__global__ void paint(hipSurfaceObject_t surface, int width) {
  surf2Dwrite(ushort2(threadIdx.x, 1000), surface, threadIdx.x % width * 4, threadIdx.x / 2);  // @paint
}

void surfaces() {
  hipArray_t array = filled<ushort2>({2, 2, 0}, nullptr, hipArraySurfaceLoadStore);
  hipSurfaceObject_t surface = surface_of(array);
  // The third row isn't there.
  paint<<<1, 6>>>(surface, 2);
  ushort2 column[2];
  must(hipMemcpy2DFromArray(column, 4, array, 4, 0, 4, 2, hipMemcpyDeviceToHost));
  expect(column[0] == ushort2(1, 1000) && column[1] == ushort2(3, 1000));
  yields({1002, 1003, 0}, [=] __device__(int i) {
    ushort2 texel;
    surf2Dread(&texel, surface, 4 * i, 1);
    return texel.x + texel.y;
  });
  must(hipDestroySurfaceObject(surface));
  must(hipFreeArray(array));
}

__global__ void show(Texture texture, float *out) { *out = 2 * tex2D<float>(texture, 1, 1); }  // @show

void mistakes() {
  hipArray_t unwritten = filled<float>({2, 2, 0}, nullptr), freed = filled({2, 2, 0}, square);
  Texture first = make(resource_of(unwritten)), second = make(resource_of(freed));
  float *out = zeroed<float>();
  show<<<1, 1>>>(first, out);
  must(hipFreeArray(freed));  // @free
  show<<<1, 1>>>(second, out);
  paint<<<1, 2>>>(surface_of(filled<ushort2>({2, 2, 0}, nullptr)), 1);
  must(hipDeviceSynchronize());
  gives(hipErrorInvalidValue, hipMemcpy2DToArray(unwritten, 4, 0, square, 8, 8, 1, hipMemcpyHostToDevice));  // @edge
}

int main(int count, char **) {
  int has_images;
  must(hipDeviceGetAttribute(&has_images, hipDeviceAttributeImageSupport, 0));
  hipDeviceProp_t device;
  must(hipGetDeviceProperties(&device, 0));
  expect(has_images && device.maxTexture2D[1] == 16384 && device.maxSurface3D[2] == 8192 && device.ipcEventSupported);
  is_gfx90a = std::strstr(device.gcnArchName, "gfx90a");
  if (count > 1) return mistakes(), 0;
  RUN(filters), RUN(edges), RUN(shapes), RUN(formats), RUN(linear), RUN(levels), RUN(surfaces);
}
