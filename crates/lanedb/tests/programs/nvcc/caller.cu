extern __device__ int triple(int x);

__global__ void fill(int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int pair = triple(i) + __shfl_xor_sync(~0u, i, 1);
#ifdef __CUDA_ARCH__
  out[i] = pair + __CUDA_ARCH__ * 1000; // @store
#endif
}

void launch(int *out) { fill<<<4, 128>>>(out); }
