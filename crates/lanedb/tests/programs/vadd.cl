float scaled(float value, int by) {
  return value * by; // @scaled
}

__kernel void vadd(__global const float *a, __global float *out, int n) {
  int i = get_global_id(0); // @first
  float sum = a[i] + n;
  out[i] = scaled(sum, 2); // @store
}

__kernel void reverse(__global float *out) {
  __local float tile[8];
  int item = get_local_id(0);
  int i = get_global_id(0);
  int powers[5] = {1, i, i * i, i * i * i, i * i * i * i};
  tile[item] = out[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = tile[7 - item] * powers[0]; // @mirror
}
