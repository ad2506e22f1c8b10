// The parts of `cuda::std` that the host's library can stand for, as clang lets kernels call constexpr functions.
#pragma once
#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

namespace cuda {
namespace std {
using namespace ::std;
}

#define __CUDA_CHOICE(name, takes_second)                                                                              \
  template <class = void> struct name {                                                                                \
    template <class A, class B>                                                                                        \
    constexpr typename ::std::common_type<A, B>::type operator()(const A &a, const B &b) const {                       \
      return takes_second ? b : a;                                                                                     \
    }                                                                                                                  \
  };
__CUDA_CHOICE(minimum, b < a)
__CUDA_CHOICE(maximum, a < b)
#undef __CUDA_CHOICE
} // namespace cuda
