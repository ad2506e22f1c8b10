// What the forms of `memcpy_async` share. Each copy is made at once, so a wait only orders it for other threads.
#pragma once
#include <stddef.h>

#include "../host_defines.h"

namespace cuda {
template <size_t Alignment> struct aligned_size_t {
  static constexpr size_t align = Alignment;
  size_t value;
  __CUDA_BOTH explicit constexpr aligned_size_t(size_t size) : value(size) {}
  __CUDA_BOTH constexpr operator size_t() const { return value; }
};

// Copies the share of thread `rank` of `count`, in pieces whose alignment `lanedb check` then holds it to.
template <size_t Alignment>
__CUDA_BOTH void __copy_share(void *to, const void *from, aligned_size_t<Alignment> size, size_t rank, size_t count) {
  constexpr size_t width = Alignment < 16 ? Alignment : 16;
  struct __attribute__((aligned(width), may_alias)) Piece { char bytes[width]; };
  for (size_t at = rank; at < size / width; at += count) ((Piece *)to)[at] = ((const Piece *)from)[at];
}

__CUDA_BOTH void __copy_share(void *to, const void *from, size_t size, size_t rank, size_t count) {
  __copy_share(to, from, aligned_size_t<1>(size), rank, count);
}
} // namespace cuda
