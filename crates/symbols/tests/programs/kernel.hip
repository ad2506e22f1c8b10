// Device code that needs none of HIP's headers, so that it compiles in a moment.
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

struct Pair {
  int first;
  double second;
};

__device__ int counter = 7;
__constant__ float weights[2] = {1.5f, 2.5f};

__device__ __attribute__((noinline)) int leaf(int value, bool twice) {
  long wide = value * 3L;
  return twice ? wide * 2 : wide; // @leaf
}

__device__ __attribute__((noinline)) Pair make(int first) {
  Pair made;
  made.first = leaf(first, first > 3);
  made.second = first * weights[first & 1];
  return made; // @made
}

__device__ __attribute__((always_inline)) inline int item() { return __builtin_amdgcn_workitem_id_x(); }

__global__ void tiled(int *out, int n, Pair given) {
  __shared__ int tile[64];
  int index = item(); // @first
  // @comment
  float scaled = index * 0.5f;
  tile[index] = make(index + n).first + given.first;
  __builtin_amdgcn_s_barrier();
  out[index] = tile[63 - index] + counter + scaled; // @store
}

__global__ void two_tiles(int *out) {
  __shared__ int left[8];
  __shared__ int right[8];
  left[item()] = out[0];
  right[item()] = out[1];
  __builtin_amdgcn_s_barrier();
  out[item()] = left[1] + right[2]; // @sum
}

__device__ __attribute__((noinline)) int exchange(int value) {
  __shared__ int common[5];
  common[item()] = value;
  __builtin_amdgcn_s_barrier();
  return common[1];
}

__global__ void only_common(int *out) { out[0] = exchange(out[1]); }

__global__ void common_and_own(int *out) {
  __shared__ int own[9];
  own[item()] = exchange(out[1]);
  __builtin_amdgcn_s_barrier();
  out[0] = own[3]; // @own
}
