// Structs that come back in registers, and one that comes back in the caller's frame.
struct Small { char a; short b; char c; };
struct Mixed { char a; double d; int e; };
struct Large { int v[13]; };

__device__ __noinline__ Small small(int x) {
  return {char(x), 2, 3};
}

__device__ __noinline__ Mixed mixed(int x) {
  return {char(x), 2.5, 3};
}

__device__ __noinline__ Large large(int x) {
  return {{x, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}};
}

__global__ void gather(int *out) {
  int x = 65 + threadIdx.x;
  out[0] = small(x).c;
  out[1] = mixed(x).e;
  out[2] = large(x).v[12];
}

int main() {
  int *out;
  cudaMalloc(&out, 64);
  gather<<<1, 4>>>(out);
  return cudaDeviceSynchronize();
}
