// Bugs that the machine code alone wouldn't show, one a kernel. Each gets 256 numbers, and runs as one group of 128.
#define KERNEL(name) kernel void name(global int *data, local int *scratch)
#define T ((int)get_local_id(0))

KERNEL(local_fence_only) {
  data[T] = T;
  barrier(CLK_LOCAL_MEM_FENCE);
  data[128 + T] = data[T ^ 1];
}

KERNEL(global_fence_only) {
  local int tile[128];
  tile[T] = T;
  barrier(CLK_GLOBAL_MEM_FENCE);
  data[T] = tile[T ^ 64];
}

KERNEL(copy_too_soon) {
  scratch[T] = T;
  event_t copy = async_work_group_copy(data, scratch, 128, 0);
  wait_group_events(1, &copy);
}

KERNEL(wrong_event) {
  event_t first = async_work_group_copy(scratch, data, 64, 0);
  event_t second = async_work_group_strided_copy(scratch + 64, data, 64, 2, 0);
  wait_group_events(1, &first);
  data[128 + T] = scratch[T];
}

KERNEL(unlike_copies) {
  event_t copy = async_work_group_copy(scratch, data + T / 64, 128, 0);
  wait_group_events(1, &copy);
}

KERNEL(copy_by_one_wave) {
  event_t copy = async_work_group_copy(scratch, data, 64, 0);
  if (T < 64) async_work_group_copy(scratch + 64, data, 64, copy);
  wait_group_events(1, &copy);
}

KERNEL(no_such_event) {
  event_t none = 0;
  wait_group_events(1, &none);
}

KERNEL(inner_index) {
  struct { char name[2]; int count; } pair = {{1, 2}, 3};
  local int rows[17][8];
  rows[T / 8][T % 8 + (T == 7)] = 0;
  data[T] = pair.name[T % 3];
}

void set(int *numbers, local int *shared, int at) {
  numbers[at % 5] = 1;
  shared[at + 1] = 1;
}

KERNEL(into_neighbour) {
  local int a[128], b[128];
  int p[4], q[4];
  set(p, a, T);
  set(q, b, T);
}

KERNEL(misaligned) {
  if (T == 0) data[0] = *(global int *)((global char *)data + 6);
  if (T == 0) data[4] = ((global int4 *)(data + 9))->w;
}

KERNEL(read_after_atomics) {
  if (T < 4) atomic_inc(data);
  if (T == 3) data[1] = data[0];
}

KERNEL(unset) {
  int sum, step = 1;
  if (T > 0) sum = step;
  data[T] = sum;
}

typedef struct __attribute__((packed)) { char tag; int value; } Packed;

KERNEL(right) {
  local int rows[2][128];
  event_t copy = async_work_group_copy(rows[0], data, 128, 0);
  for (int round = 0; round < 2; round++) {
    wait_group_events(1, &copy);
    if (round == 0) copy = async_work_group_copy(rows[1], data + 128, 128, 0);
    scratch[T] = rows[round][T ^ 64] + ((global Packed *)data)[T].value + vload2(0, data + 1).y;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  local int *end = rows[1] + 128;
  atomic_add(end - 1 - T, 1);
  scratch[T] += end[-1 - T];
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  copy = async_work_group_strided_copy(data, scratch, 128, 2, 0);
  data[2 * T + 1] = 0;
  wait_group_events(1, &copy);
  local int4 *fours = (local int4 *)scratch;
  if (T < 32) fours[T].wx = (int2)(1, 2);
  else if (T < 64) fours[T - 32].y = 3;
}
