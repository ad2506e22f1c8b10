// Faults with something in every kind of memory. The `.core.gz` files are from an H200, without the driver's own code.
__device__ int total = 1234;
__constant__ int scale = 7;

__device__ __noinline__ int fetch(const int *from, int index) {
  int value = from[index]; // @fetch
  return value * scale;
}

__global__ void gather(int *cells, int offset) {
  __shared__ int tile[40];
  int own[3] = {(int)threadIdx.x, (int)blockIdx.x, offset};
  tile[threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
  __syncthreads();
  int *shared = tile, *local = own;
  int *from = blockIdx.x == 1 && threadIdx.x >= 32 ? (int *)16 : cells;
  cells[8] = fetch(from, own[1]) + shared[1] + local[2]; // @call
  __syncthreads();
}

int main() {
  int *cells, host[16] = {11, 22, 33};
  cudaMalloc(&cells, sizeof host), cudaMemcpy(cells, host, sizeof host, cudaMemcpyHostToDevice);
  gather<<<2, 40>>>(cells, 5);
  return cudaDeviceSynchronize();
}
