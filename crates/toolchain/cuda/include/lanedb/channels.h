// The types that a texture's elements may have.
#pragma once
#include "../cuda_runtime_api.h"

namespace __cuda {
template <class T> struct Channels {
  typedef T Scalar;
  enum { count = 1 };
};
#define __CUDA_CHANNELS(name, T)                                                                                       \
  template <> struct Channels<name##1> { typedef T Scalar; enum { count = 1 }; };                                      \
  template <> struct Channels<name##2> { typedef T Scalar; enum { count = 2 }; };                                      \
  template <> struct Channels<name##4> { typedef T Scalar; enum { count = 4 }; };
__CUDA_CHANNELS(char, signed char)
__CUDA_CHANNELS(uchar, unsigned char)
__CUDA_CHANNELS(short, short)
__CUDA_CHANNELS(ushort, unsigned short)
__CUDA_CHANNELS(int, int)
__CUDA_CHANNELS(uint, unsigned)
__CUDA_CHANNELS(float, float)
#undef __CUDA_CHANNELS

// An array, a texture or a surface. The last two are a copy of this in device memory.
struct Image {
  char *data;
  size_t pitch;
  // An axis that it lacks has size 1. Layers count along the last.
  int size[3];
  cudaChannelFormatDesc format;
  int element_size;
  cudaTextureDesc sampling;
};
} // namespace __cuda

template <class T> cudaChannelFormatDesc cudaCreateChannelDesc() {
  typedef typename __cuda::Channels<T>::Scalar Scalar;
  const int count = __cuda::Channels<T>::count, bits = 8 * sizeof(Scalar);
  cudaChannelFormatKind kind = Scalar(0.5) > 0 ? cudaChannelFormatKindFloat
                               : Scalar(-1) < 0 ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned;
  return cudaCreateChannelDesc(bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0, kind);
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() { return {16, 16, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() { return {16, 16, 16, 16, cudaChannelFormatKindFloat}; }
