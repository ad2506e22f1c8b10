// One bug a kernel. Each gets 128 numbers to read, 128 to write, and two local arrays of 32.
#define KERNEL(name) kernel void name(global int *in, global int *out, local int *a, local int *b)

KERNEL(lockstep) {
  int t = get_local_id(0);
  a[t] = t;
  out[get_global_id(0)] = a[31 - t];
}

KERNEL(flags) {
  int i = get_global_id(0);
  out[i] = 1;
  in[i] = 2;
  a[i % 32] = out[i];
}

KERNEL(past_local) {
  b[get_local_id(0)] = 0;
  a[get_local_id(0) + 1] = 0;
}

KERNEL(past_part) {
  out[get_global_id(0) + 1] = 0;
}

KERNEL(divergent) {
  int t = get_local_id(0);
  a[t] = t;
  if (t < 16) barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = a[t];
}

KERNEL(unwritten) {
  out[get_global_id(0)] = b[get_local_id(0)];
}

KERNEL(right) {
  local int total;
  int t = get_local_id(0);
  if (t == 0) total = 0;
  event_t copy = async_work_group_copy(a, in + 32 * get_group_id(0), 32, 0);
  wait_group_events(1, &copy);
  b[t] = a[31 - t] + (int)sin((float)t) + vload4(t, in).y;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&total, b[31 - t]);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = total;
}
