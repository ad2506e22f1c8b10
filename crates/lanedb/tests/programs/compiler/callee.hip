__device__ int triple(int x) {
  int result = 3 * x;
  return result; // @return
}
