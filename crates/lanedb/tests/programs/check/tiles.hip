// rocPRIM on a number of items that leaves its last tile partly empty. See cases.h.
#include "cases.h"

#include <rocprim/block/block_load.hpp>
#include <rocprim/block/block_scan.hpp>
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

// The program's own kernel scans tile after tile, and carries the sum along.
template <unsigned SIZE, rocprim::block_scan_algorithm ALGORITHM> __global__ void scan_tiles(int *items, bool waits) {
  using Scan = rocprim::block_scan<int, SIZE, ALGORITHM>;
  __shared__ typename Scan::storage_type storage;
  auto carry = [sum = 0](int more) mutable { return (sum += more) - more; };
  for (int *item = items + threadIdx.x; item < items + 3 * SIZE; item += SIZE) {
    Scan().exclusive_scan(*item, *item, storage, carry, rocprim::plus<int>());
    if (waits) __syncthreads();
  }
}

void by_waves(int *items, bool waits) { scan_tiles<256, rocprim::block_scan_algorithm::using_warp_scan><<<1, 256>>>(items, waits); }
void by_slots(int *items, bool waits) { scan_tiles<100, rocprim::block_scan_algorithm::reduce_then_scan><<<1, 100>>>(items, waits); }

void list_cases() {
  CASE(scans, by_waves(zeros(), true), by_slots(zeros(), true));
  CASE(hasty_scan, by_waves(zeros(), false));
  CASE(unwritten_scan, by_slots(unwritten(), true));
  CASE(unwritten_tail, load_tile<<<1, THREADS>>>(zeros<float>(2 * COUNT), 102));
  CASE(written, reduce(zeros<float>(ITEMS)); sort(zeros<float>(ITEMS)); scan(zeros<float>(5 * ITEMS));
       load_tile<<<1, THREADS>>>(zeros<float>(2 * COUNT), 100));
  CASE(unwritten_sum, reduce(unwritten<float>(ITEMS)));
  CASE(unwritten_keys, sort(unwritten<float>(ITEMS)));
}
