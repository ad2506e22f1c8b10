#include <mma.h>

#include "family.h"

namespace wmma = nvcuda::wmma;

// The operands are small integers, so every order of the sums gives the same result.
template <int M, int N, int K, class T, class Sum, class LayoutB> __device__ void product(Thread &t, const char *name) {
  __shared__ __align__(32) char bytes[3][512 * 8];
  T *a = (T *)bytes[0], *b = (T *)bytes[1];
  Sum *c = (Sum *)bytes[2];
  for (int i = t.index; i < 512; i += THREADS)
    a[i] = float(i * 7 % 11 - 5), b[i] = float(i * 5 % 13 - 6), c[i] = float(i % 9);
  __syncthreads();
  if (t.index < 32) {
    wmma::fragment<wmma::matrix_a, M, N, K, T, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, M, N, K, T, LayoutB> right;
    wmma::fragment<wmma::accumulator, M, N, K, Sum> sum;
    wmma::load_matrix_sync(left, a, K), wmma::load_matrix_sync(right, b, 16),
        wmma::load_matrix_sync(sum, c, N, wmma::mem_row_major);
    wmma::mma_sync(sum, left, right, sum);
    for (int i = 0; i < sum.num_elements; i++) sum.x[i] = sum.x[i] + sum.x[i];
    wmma::store_matrix_sync(c, sum, M, wmma::mem_col_major);
  }
  __syncthreads();
  t.record(name, float(c[t.index]));
  __syncthreads();
}

__global__ void matrices(Table *table) {
  Thread t(table);
  product<16, 16, 16, __half, float, wmma::col_major>(t, "half to float");
  product<32, 8, 16, __half, __half, wmma::row_major>(t, "half, 32 by 8");
  product<8, 32, 16, signed char, int, wmma::col_major>(t, "bytes, 8 by 32");
}

FAMILY(matrices) { tabulate(matrices); }
