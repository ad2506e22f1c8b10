// rocPRIM on a number of items that leaves its last tile partly empty. See cases.h.
#include "cases.h"

#include <rocprim/block/block_load.hpp>
#include <rocprim/device/device_merge_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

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

void scan(float *items) {
  run([&](void *scratch, size_t &size) { return rocprim::inclusive_scan(scratch, size, items, items, 5 * ITEMS); });
}

// The program's own kernel loads 100 items, and uses so many.
__global__ void load_tile(float *items, unsigned used) {
  using Load = rocprim::block_load<float, THREADS, 2, rocprim::block_load_method::block_load_transpose>;
  __shared__ Load::storage_type storage;
  float own[2];
  Load().load(items, own, 100, storage);
  if (2 * threadIdx.x < used) items[COUNT + threadIdx.x] = own[0] + own[1];
}

void list_cases() {
  CASE(unwritten_tail, load_tile<<<1, THREADS>>>(zeros<float>(2 * COUNT), 102));
  CASE(written, reduce(zeros<float>(ITEMS)); sort(zeros<float>(ITEMS)); scan(zeros<float>(5 * ITEMS));
       load_tile<<<1, THREADS>>>(zeros<float>(2 * COUNT), 100));
  CASE(unwritten_sum, reduce(unwritten<float>(ITEMS)));
  CASE(unwritten_keys, sort(unwritten<float>(ITEMS)));
}
