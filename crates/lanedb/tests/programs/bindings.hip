// Structured bindings to each kind of memory, beside a local that is built in its caller's.
#include <hip/hip_runtime.h>

struct Counted {
    int count;
    __host__ __device__ Counted(int count) : count(count) {}
    __host__ __device__ Counted(const Counted &other) : count(other.count) {}
};

struct Pair {
    int key;
    float weight;
};

struct Entry {
    Counted first;
    int second;
};

__device__ Pair pairs[2] = {{1, 2.5f}, {3, 4.5f}};

__device__ Counted count_up(int from) {
    Counted result(from);
    result.count++;
    return result; // @returning
}

__global__ void bind(float *out) {
    __shared__ Pair tile[2];
    tile[threadIdx.x] = {10 + int(threadIdx.x), 0.5f};
    Entry entry{count_up(20), 30};
    auto &[key, weight] = pairs[threadIdx.x];
    auto &[shared_key, shared_weight] = tile[threadIdx.x];
    auto &[first, second] = entry;
    auto [copied_key, copied_weight] = pairs[0];
    *out = key + weight + shared_key + shared_weight + first.count + second + copied_key + copied_weight; // @bound
}

int main() {
    float *out;
    if (hipMalloc(&out, sizeof(float))) return 1;
    bind<<<1, 2>>>(out);
    return hipDeviceSynchronize();
}
