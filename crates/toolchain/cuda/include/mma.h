// Warp matrix functions, in software. CUDA leaves the order of a fragment's elements open. Here a thread has one row of
// A, one column of B, and part of the accumulator's row.
#pragma once
#include "cuda_bf16.h"
#include "cuda_fp16.h"

namespace nvcuda {
namespace wmma {
struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32;
}

namespace __detail {
template <class T> struct Stored { typedef T type; };
template <> struct Stored<precision::tf32> { typedef float type; };

template <class T, class Sum> __CUDA_DEVICE Sum operand(typename Stored<T>::type x) {
  if constexpr (__is_same(T, precision::tf32)) return __uint_as_float(__float_as_uint(x) & ~0x1fffu);
  else return Sum(x);
}
} // namespace __detail

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
  static_assert(32 % M == 0 && 32 % N == 0, "WMMA has no such shape");
  typedef typename __detail::Stored<T>::type element_type, storage_element_type;
  enum { num_elements = __is_same(Use, accumulator) ? M * N / 32 : K, num_storage_elements = num_elements };
  element_type x[num_elements];

  static __CUDA_DEVICE size_t __row(int i) { return __is_same(Use, matrix_b) ? i : __cuda::lane() % M; }
  static __CUDA_DEVICE size_t __column(int i) {
    return __is_same(Use, matrix_a)   ? i
           : __is_same(Use, matrix_b) ? __cuda::lane() % N
                                      : __cuda::lane() / M * num_elements + i;
  }
  static __CUDA_DEVICE size_t __offset(int i, unsigned stride, layout_t layout) {
    return layout == mem_row_major ? __row(i) * stride + __column(i) : __column(i) * stride + __row(i);
  }
};

template <class Fragment> __CUDA_DEVICE void fill_fragment(Fragment &to, const typename Fragment::element_type &value) {
  for (auto &element : to.x) element = value;
}

template <class Use, int M, int N, int K, class T, class Layout>
__CUDA_DEVICE void load_matrix_sync(fragment<Use, M, N, K, T, Layout> &to,
                                    const typename __detail::Stored<T>::type *from, unsigned stride,
                                    layout_t layout = __is_same(Layout, col_major) ? mem_col_major : mem_row_major) {
  __syncwarp();
  for (int i = 0; i < to.num_elements; i++) to.x[i] = from[to.__offset(i, stride, layout)];
  __syncwarp();
}

template <int M, int N, int K, class T>
__CUDA_DEVICE void store_matrix_sync(T *to, const fragment<accumulator, M, N, K, T> &from, unsigned stride,
                                     layout_t layout) {
  __syncwarp();
  for (int i = 0; i < from.num_elements; i++) to[from.__offset(i, stride, layout)] = from.x[i];
  __syncwarp();
}

template <int M, int N, int K, class D, class T, class LayoutA, class LayoutB, class C>
__CUDA_DEVICE void mma_sync(fragment<accumulator, M, N, K, D> &d, const fragment<matrix_a, M, N, K, T, LayoutA> &a,
                            const fragment<matrix_b, M, N, K, T, LayoutB> &b,
                            const fragment<accumulator, M, N, K, C> &c, bool saturates = false) {
  typedef typename std::conditional<__is_same(D, int), long,
                                    typename std::conditional<__is_same(D, double), double, float>::type>::type Sum;
  __syncwarp();
  for (int i = 0; i < d.num_elements; i++) {
    Sum sum = c.x[i];
    for (int k = 0; k < K; k++)
      sum += __detail::operand<T, Sum>(a.x[k]) * __detail::operand<T, Sum>(__cuda::read_lane(b.x[k], d.__column(i)));
    if constexpr (__is_same(D, int)) {
      if (saturates) sum = min(max(sum, long(INT_MIN)), long(INT_MAX));
    } else if (saturates) {
      const Sum largest = __is_same(D, __half) ? 65504 : __is_same(D, float) ? __FLT_MAX__ : __DBL_MAX__;
      sum = sum != sum ? 0 : min(max(sum, -largest), largest);
    }
    d.x[i] = D(sum);
  }
}

// It rounds a tie away from zero.
__CUDA_DEVICE float __float_to_tf32(float x) {
  return isfinite(x) ? __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu) : x;
}
} // namespace wmma
} // namespace nvcuda
