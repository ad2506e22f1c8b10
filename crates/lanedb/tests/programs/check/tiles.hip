// rocPRIM on a number of items that leaves its last tile partly empty. See cases.h.
#include "cases.h"

#include <rocprim/device/device_merge_sort.hpp>
#include <rocprim/device/device_reduce.hpp>

constexpr size_t ITEMS = 1030;

// Each algorithm is called twice: for the size of its scratch memory, and then to run.
template <class Algorithm> void run(Algorithm algorithm) {
  size_t size;
  must(algorithm(nullptr, size));
  must(algorithm(unwritten<char>(size), size));
}

void reduce(float *items) {
  run([&](void *scratch, size_t &size) { return rocprim::reduce(scratch, size, items, unwritten<float>(), ITEMS); });
}

void sort(float *items) {
  run([&](void *scratch, size_t &size) { return rocprim::merge_sort(scratch, size, items, items, ITEMS); });
}

void list_cases() {
  CASE(written, reduce(zeros<float>(ITEMS)); sort(zeros<float>(ITEMS)));
  CASE(unwritten_sum, reduce(unwritten<float>(ITEMS)));
  CASE(unwritten_keys, sort(unwritten<float>(ITEMS)));
}
