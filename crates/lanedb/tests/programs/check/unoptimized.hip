// What only unoptimized code shows: indices that leave a row or a member, and locals that an earlier round has set.
// See cases.h.
#include "cases.h"

constexpr int MANY = 300, LATE = 280;

// `odd` is 1 in one late block, so that the others are skimmed.
#define SKIMMED(name) __global__ void name(int *a, const int *odds)
#define ODD int x = threadIdx.x % 16, y = threadIdx.x / 16, i = global_id(), odd = odds[blockIdx.x]
#define TILE __shared__ int tile[5][16]; tile[y][x] = tile[4][x] = x; __syncthreads()

struct Body {
  int tag, place[3], speed[3];
};

SKIMMED(past_a_row) {
  ODD;
  TILE;
  a[i] = tile[y][x + odd]; // case past_a_row: out-of-bounds
}

SKIMMED(before_a_row) {
  ODD;
  TILE;
  if (x + odd > 0) a[i] = tile[y + 1][x - 1]; // case before_a_row: out-of-bounds
}

SKIMMED(local_rows) {
  ODD;
  int cube[3][2][2] = {};
  a[i] = cube[1][x % 2 + odd][y % 2]; // case local_rows: out-of-bounds
}

SKIMMED(member_in_a_buffer) {
  ODD;
  Body *bodies = reinterpret_cast<Body *>(a);
  for (int axis = 0; axis < 3 + odd; ++axis) bodies[i].place[axis] = axis; // case member_in_a_buffer: out-of-bounds
}

#pragma clang diagnostic ignored "-Warray-bounds"

SKIMMED(constant_member) {
  ODD;
  Body body = {};
  if (odd) a[i] = body.place[3]; // case constant_member: out-of-bounds
}

SKIMMED(constant_local) {
  ODD;
  int first[4] = {}, second[4] = {}, third[4] = {};
  a[i] = first[0] + third[0];
  if (odd) a[i] = second[4]; // case constant_local: out-of-bounds
}

SKIMMED(passed_on) {
  ODD;
  TILE;
  atomicAdd(&tile[y][x + odd], 1); // case passed_on: out-of-bounds
}

struct Message {
  int length, words[1];
};

SKIMMED(meant) { // case meant: clean
  ODD;
  TILE;
  const int flat = threadIdx.x + odd, *row = tile[y], *end = &tile[y][16 + a[8 * i]], *left = &tile[y][x - 1];
  int sum = tile[0][flat] + (&tile[0][0])[flat] + row[x + 16] + (&tile[y][x])[16] + end[-1] + (x ? *left : 0);
  Body body = {1, {2, 3, 4}, {5, 6, 7}};
  for (size_t axis = 1; axis <= 3; ++axis) sum += body.speed[axis - 1] + tile[y + 1][axis + 12];
  for (const int *at = &body.place[0]; at != &body.place[3]; ++at) sum += *at + tile[0][20];
  reinterpret_cast<Message *>(a + 8 * i)->words[1 + odd] = sum;
}

SKIMMED(earlier_round) {
  ODD;
  for (int round = 0; round < 3; ++round) {
    int chosen;
    if (round < 2 || x >= odd) chosen = y;
    a[i] += chosen; // case earlier_round: uninitialized
  }
}

SKIMMED(every_round) { // case every_round: clean
  ODD;
  int kept;
  for (int round = 0; round < 1 + x % 3; ++round) {
    int pair[2], either;
    Body body;
    if (round == 0) kept = odd;
    if (y % 2) either = 1;
    else either = 2;
    for (int at = 0; at < 2; ++at) pair[at] = body.place[at] = at;
    const auto [tag, place, speed] = body;
    a[i] += kept + either + pair[x % 2] + place[y % 2] + min(x, y);
  }
}

void launch(void (*kernel)(int *, const int *)) {
  int *odds = zeros(MANY), one = 1;
  must(hipMemcpy(odds + LATE, &one, sizeof one, hipMemcpyHostToDevice));
  kernel<<<MANY, 64>>>(zeros(8 * 64 * MANY), odds);
}

// The array is at address 0, and its index has few bits.
__global__ void first_array(const unsigned char *bytes) {
  __shared__ int bins[64], next[32];
  bins[threadIdx.x] = next[threadIdx.x % 32] = 0;
  __syncthreads();
  atomicAdd(&bins[bytes[threadIdx.x]], 1); // case first_array: out-of-bounds
}

void list_cases() {
  CASE(first_array, auto *bytes = zeros<unsigned char>(); must(hipMemset(bytes + 9, 70, 1)); first_array<<<1, 64>>>(bytes));
#define LAUNCH(name) CASE(name, launch(name))
  LAUNCH(past_a_row);
  LAUNCH(before_a_row);
  LAUNCH(local_rows);
  LAUNCH(member_in_a_buffer);
  LAUNCH(constant_member);
  LAUNCH(constant_local);
  LAUNCH(passed_on);
  LAUNCH(meant);
  LAUNCH(earlier_round);
  LAUNCH(every_round);
}
