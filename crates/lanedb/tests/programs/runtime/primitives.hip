// rocPRIM's sort, scan and reduce, beside the standard library's.
#include "expect.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

using Numbers = std::vector<unsigned>;

// Each algorithm is called twice: for the size of its scratch memory, and then to run.
template <class Algorithm> Numbers run(const Numbers &input, size_t results, Algorithm algorithm) {
  unsigned *in = zeroed<unsigned>(input.size()), *out = zeroed<unsigned>(results);
  must(hipMemcpy(in, input.data(), input.size() * 4, hipMemcpyHostToDevice));
  size_t size;
  must(algorithm(nullptr, size, in, out));
  must(algorithm(zeroed<char>(size), size, in, out));
  Numbers output(results);
  must(hipMemcpy(output.data(), out, results * 4, hipMemcpyDeviceToHost));
  return output;
}

int main() {
  // The sort has one algorithm for a single block, one for middling sizes and one for over a million.
  for (size_t count : {100, 50'001, 1'100'000}) {
    Numbers input(count), sums(count);
    std::generate(input.begin(), input.end(), [state = 1u]() mutable { return state = state * 1664525 + 1013904223; });
    std::partial_sum(input.begin(), input.end(), sums.begin());
    Numbers sorted = input;
    std::sort(sorted.begin(), sorted.end());
    auto sort = [&](auto &&...buffers) { return rocprim::radix_sort_keys(buffers..., count); };
    auto scan = [&](auto &&...buffers) { return rocprim::inclusive_scan(buffers..., count); };
    auto reduce = [&](auto &&...buffers) { return rocprim::reduce(buffers..., count); };
    expect(run(input, count, sort) == sorted);
    expect(run(input, count, scan) == sums);
    expect(run(input, 1, reduce)[0] == sums.back());
    std::printf("%zu agree\n", count);
  }
}
