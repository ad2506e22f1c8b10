// The primitives for copies to shared memory. Each copy is made at once, so a thread never has to wait for its own.
#pragma once
#include "lanedb/copies.h"

__CUDA_DEVICE void __pipeline_memcpy_async(void *to, const void *from, size_t size, size_t zeros = 0) {
  if (zeros) memcpy(to, from, size - zeros), memset((char *)to + size - zeros, 0, zeros);
  else if (size == 16) cuda::__copy_share(to, from, cuda::aligned_size_t<16>(size), 0, 1);
  else if (size == 8) cuda::__copy_share(to, from, cuda::aligned_size_t<8>(size), 0, 1);
  else cuda::__copy_share(to, from, cuda::aligned_size_t<4>(size), 0, 1);
}
__CUDA_DEVICE void __pipeline_commit() {}
__CUDA_DEVICE void __pipeline_wait_prior(size_t) {}
