// Cooperative groups: the grid, the block, and parts of a warp.
#pragma once
#include <type_traits>

#include "lanedb/copies.h"

extern "C" __device__ void __ockl_grid_sync();
extern "C" __device__ int __ockl_grid_is_valid();

namespace cooperative_groups {
// Any group, known only at run time.
class thread_group {
public:
  __CUDA_DEVICE unsigned long long num_threads() const {
    return kind == lanes ? __popc(mask) : block_size() * (kind == grid ? block_count() : 1);
  }
  __CUDA_DEVICE unsigned long long size() const { return num_threads(); }
  __CUDA_DEVICE unsigned long long thread_rank() const {
    if (kind == lanes) return __popc(mask & ((1u << __cuda::lane()) - 1));
    return rank_in_block() + (kind == grid ? block_size() * rank_of_block() : 0);
  }
  __CUDA_DEVICE void sync() const {
    if (kind == lanes) __syncwarp(mask);
    else if (kind == block) __syncthreads();
    else __ockl_grid_sync();
  }

  enum Kind : char { lanes, block, grid } kind;
  unsigned mask;
  __CUDA_DEVICE explicit thread_group(Kind kind, unsigned mask = 0) : kind(kind), mask(mask) {}

protected:
  static __CUDA_DEVICE unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
  static __CUDA_DEVICE unsigned rank_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static __CUDA_DEVICE unsigned long long block_count() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static __CUDA_DEVICE unsigned long long rank_of_block() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
};

struct thread_block : thread_group {
  __CUDA_DEVICE thread_block() : thread_group(block) {}
  static __CUDA_DEVICE void sync() { __syncthreads(); }
  static __CUDA_DEVICE unsigned size() { return block_size(); }
  static __CUDA_DEVICE unsigned num_threads() { return block_size(); }
  static __CUDA_DEVICE unsigned thread_rank() { return rank_in_block(); }
  static __CUDA_DEVICE dim3 group_index() { return blockIdx; }
  static __CUDA_DEVICE dim3 thread_index() { return threadIdx; }
  static __CUDA_DEVICE dim3 group_dim() { return blockDim; }
  static __CUDA_DEVICE dim3 dim_threads() { return blockDim; }
};

struct grid_group : thread_group {
  __CUDA_DEVICE grid_group() : thread_group(grid) {}
  static __CUDA_DEVICE bool is_valid() { return __ockl_grid_is_valid(); }
  static __CUDA_DEVICE void sync() {
    if (!is_valid()) __trap();
    __ockl_grid_sync();
  }
  static __CUDA_DEVICE unsigned long long num_blocks() { return block_count(); }
  static __CUDA_DEVICE unsigned long long block_rank() { return rank_of_block(); }
  static __CUDA_DEVICE dim3 dim_blocks() { return gridDim; }
  static __CUDA_DEVICE dim3 group_dim() { return gridDim; }
  static __CUDA_DEVICE dim3 block_index() { return blockIdx; }
  static __CUDA_DEVICE dim3 dim_threads() {
    return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z};
  }
  static __CUDA_DEVICE dim3 thread_index() {
    return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
            blockIdx.z * blockDim.z + threadIdx.z};
  }
};

// Any threads of one warp. Ranks count those in `mask` from the lowest.
struct coalesced_group : thread_group {
  __CUDA_DEVICE explicit coalesced_group(unsigned mask, unsigned rank = 0, unsigned siblings = 1)
      : thread_group(lanes, mask), rank_among_siblings(rank), siblings(siblings) {}
  __CUDA_DEVICE void sync() const { __syncwarp(mask); }
  __CUDA_DEVICE unsigned size() const { return __popc(mask); }
  __CUDA_DEVICE unsigned num_threads() const { return size(); }
  __CUDA_DEVICE unsigned thread_rank() const { return __popc(mask & ((1u << __cuda::lane()) - 1)); }
  __CUDA_DEVICE unsigned meta_group_rank() const { return rank_among_siblings; }
  __CUDA_DEVICE unsigned meta_group_size() const { return siblings; }

  template <class T> __CUDA_DEVICE T shfl(T value, unsigned rank) const {
    return sync(), __cuda::read_lane(value, lane_of(rank % size()));
  }
  template <class T> __CUDA_DEVICE T shfl_up(T value, unsigned by) const {
    return shfl(value, thread_rank() - (by <= thread_rank() ? by : 0));
  }
  template <class T> __CUDA_DEVICE T shfl_down(T value, unsigned by) const {
    return shfl(value, thread_rank() + (by < size() - thread_rank() ? by : 0));
  }
  __CUDA_DEVICE int any(int holds) const { return __any_sync(mask, holds); }
  __CUDA_DEVICE int all(int holds) const { return __all_sync(mask, holds); }
  __CUDA_DEVICE unsigned ballot(int holds) const { return by_rank(__ballot_sync(mask, holds)); }
  template <class T> __CUDA_DEVICE unsigned match_any(T value) const { return by_rank(__match_any_sync(mask, value)); }
  template <class T> __CUDA_DEVICE unsigned match_all(T value, int &agree) const {
    return by_rank(__match_all_sync(mask, value, &agree));
  }

private:
  unsigned rank_among_siblings, siblings;

  __CUDA_DEVICE bool has_no_gap() const { return (mask & (mask + (mask & -mask))) == 0; }
  __CUDA_DEVICE unsigned lane_of(unsigned rank) const {
    return has_no_gap() ? __builtin_ctz(mask) + rank : __fns(mask, 0, rank + 1);
  }
  __CUDA_DEVICE unsigned by_rank(unsigned by_lane) const {
    if (has_no_gap()) return by_lane >> __builtin_ctz(mask);
    unsigned result = 0;
    for (unsigned rest = mask, rank = 0; rest; rest &= rest - 1)
      result |= unsigned((by_lane & rest & -rest) != 0) << rank++;
    return result;
  }
};

template <unsigned Size, class Parent = void> struct thread_block_tile : thread_block_tile<Size> {
  using thread_block_tile<Size>::thread_block_tile;
};

template <unsigned Size> struct thread_block_tile<Size, void> : coalesced_group {
  static_assert(Size <= 32, "lanedb nvcc has no tiles of more than one warp");
  static_assert(Size > 0 && (Size & (Size - 1)) == 0, "a tile's size is a power of two");
  __CUDA_DEVICE thread_block_tile(unsigned rank, unsigned siblings)
      : coalesced_group(~0u >> (32 - Size) << (__cuda::lane() & -Size), rank, siblings) {}
  static __CUDA_DEVICE constexpr unsigned size() { return Size; }
  static __CUDA_DEVICE constexpr unsigned num_threads() { return Size; }
  static __CUDA_DEVICE unsigned thread_rank() { return __cuda::lane() % Size; }
  template <class T> __CUDA_DEVICE T shfl_xor(T value, unsigned bits) const {
    return sync(), __cuda::read_lane(value, __cuda::flipped(bits, Size));
  }
};

__CUDA_DEVICE thread_block this_thread_block() { return {}; }
__CUDA_DEVICE grid_group this_grid() { return {}; }
__CUDA_DEVICE thread_block_tile<1> this_thread() { return {0, 1}; }
__CUDA_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
__device__ void this_cluster() __CUDA_ABSENT("thread block clusters");
template <unsigned Size = 1024> struct __CUDA_ABSENT("tiles of more than one warp") block_tile_memory {};

template <class Group> __CUDA_DEVICE void sync(const Group &group) { group.sync(); }
template <class Group> __CUDA_DEVICE void synchronize(const Group &group) { group.sync(); }
template <class Group> __CUDA_DEVICE auto group_size(const Group &group) -> decltype(group.size()) {
  return group.size();
}
template <class Group> __CUDA_DEVICE auto thread_rank(const Group &group) -> decltype(group.thread_rank()) {
  return group.thread_rank();
}

template <class Group, class Function, class... Arguments>
__CUDA_DEVICE void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments &&>(arguments)...);
}
template <class Function, class... Arguments>
__CUDA_DEVICE auto invoke_one_broadcast(const coalesced_group &group, Function &&function, Arguments &&...arguments)
    -> decltype(function(static_cast<Arguments &&>(arguments)...)) {
  decltype(function(static_cast<Arguments &&>(arguments)...)) result = {};
  if (group.thread_rank() == 0) result = function(static_cast<Arguments &&>(arguments)...);
  return group.shfl(result, 0);
}

template <unsigned Size, class Parent>
__CUDA_DEVICE thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
  return {unsigned(parent.thread_rank() / Size), unsigned((parent.size() + Size - 1) / Size)};
}

template <class Label> __CUDA_DEVICE coalesced_group labeled_partition(const coalesced_group &parent, Label label) {
  return coalesced_group(__match_any_sync(parent.mask, label));
}
__CUDA_DEVICE coalesced_group binary_partition(const coalesced_group &parent, bool side) {
  return labeled_partition(parent, int(side));
}

__CUDA_DEVICE coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
  if (size > 32) __trap();
  const unsigned rank = parent.thread_rank() / size, among = parent.kind == parent.lanes ? parent.mask : ~0u;
  return coalesced_group(__match_any_sync(among, rank), rank, (parent.size() + size - 1) / size);
}

#define __CUDA_OPERATION(name, result)                                                                                 \
  template <class T> struct name { __CUDA_DEVICE T operator()(T a, T b) const { return result; } };
__CUDA_OPERATION(plus, a + b)
__CUDA_OPERATION(less, b < a ? b : a)
__CUDA_OPERATION(greater, a < b ? b : a)
__CUDA_OPERATION(bit_and, a & b)
__CUDA_OPERATION(bit_or, a | b)
__CUDA_OPERATION(bit_xor, a ^ b)
#undef __CUDA_OPERATION

template <class T, class Operation = plus<T>>
__CUDA_DEVICE T inclusive_scan(const coalesced_group &group, T value, Operation operation = {}) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const T earlier = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = operation(earlier, value);
  }
  return value;
}

template <class T, class Operation = plus<T>>
__CUDA_DEVICE T exclusive_scan(const coalesced_group &group, T value, Operation operation = {}) {
  const T earlier = group.shfl_up(inclusive_scan(group, value, operation), 1);
  return group.thread_rank() ? earlier : T();
}

template <class T, class Operation> __CUDA_DEVICE T reduce(const coalesced_group &group, T value, Operation operation) {
  return group.shfl(inclusive_scan(group, value, operation), group.size() - 1);
}

// The copy is made at once, and `wait` orders it.
template <class Group, class T, class Size>
__CUDA_DEVICE void memcpy_async(const Group &group, T *to, const T *from, Size bytes) {
  cuda::__copy_share(to, from, bytes, group.thread_rank(), group.size());
}
template <class Group, class T>
__CUDA_DEVICE void memcpy_async(const Group &group, T *to, size_t room, const T *from, size_t count) {
  memcpy_async(group, to, from, min(room, count) * sizeof(T));
}
template <class Group> __CUDA_DEVICE void wait(const Group &group) { group.sync(); }
template <unsigned Pending, class Group> __CUDA_DEVICE void wait_prior(const Group &group) { group.sync(); }
} // namespace cooperative_groups
