// Pointers into shared and private memory, which are 4 bytes wide, in a kernel with a name of 2,000 characters.
#include <utility>

#include "must.h"

template <class...> struct Pack {};
template <int Depth> struct Nest {
  using type = Pack<typename Nest<Depth - 1>::type, std::make_integer_sequence<int, Depth>>;
};
template <> struct Nest<0> { using type = int; };

typedef __attribute__((address_space(3))) int shared_int;
typedef __attribute__((address_space(5))) int private_int;

template <class Traits> __global__ void point() {
  __shared__ int tile[2];
  tile[0] = 66, tile[1] = 77;
  int own = 5;
  shared_int *first = (shared_int *)&tile[0], *none = nullptr;
  private_int *mine = (private_int *)&own;
  int guard = 1234;
  guard += *first + *mine; // @use
}

int main() {
  point<Nest<24>::type><<<1, 1>>>();
  must(hipDeviceSynchronize());
}
