// Device functions that return structs with padding, which may take registers of its own.
#include "must.h"

struct alignas(16) Inner { int x; };
struct Nested { int lead; Inner inner; int tail; };
struct Leading { Inner inner; int tail; };
struct Member { int lead; alignas(8) int x; int tail; };
struct alignas(8) Two { int a, b; };
struct HoldsTwo { int lead; Two two; };
struct Natural { char c; double d; short s; };
struct Vectors { float lead; float2 pair; float3 triple; };
struct Quad { int lead; float4 quad; };
struct __attribute__((packed)) Packed { char c; int i; double d; };
struct Base { double d; int i; Base() = default; __device__ Base(double d, int i) : d(d), i(i) {} };
struct Derived : Base { int j; };
struct Halves { short s[3]; _Float16 h; int i; };
struct Flags { char c; int x : 4; short y : 9; long z : 40; bool b; };
typedef short short4v __attribute__((ext_vector_type(4)));
typedef char char4v __attribute__((ext_vector_type(4)));
typedef float float3v __attribute__((ext_vector_type(3)));
struct Packs { short4v s; int i; };
struct Bytes { char4v c; int i; int j; };
union Mixed { float f; double d; int i[3]; };
struct HoldsUnion { int tag; union { float f; long l; } u; };
struct Many { char a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q; };
struct Parted { int pad[2]; char a : 8; char : 0; char b : 8; };
struct Merged { int pad[2]; char c; char a : 8, b : 8, d : 8; short e : 9, f : 9; };
struct Clipped { int pad[2]; long a : 40; char c; };
struct Short { char a; short b; char c; };

__device__ Inner inner() { return {1}; }
__device__ Nested nested() { return {1, {2}, 3}; }
__device__ Leading leading() { return {{1}, 2}; }
__device__ Member member() { return {1, 2, 3}; }
__device__ HoldsTwo holds_two() { return {1, {2, 3}}; }
__device__ Natural natural() { return {1, 2, 3}; }
__device__ Vectors vectors() { return {1, {2, 3}, {4, 5, 6}}; }
__device__ Quad quad() { return {1, {2, 3, 4, 5}}; }
__device__ float4 plain_quad() { return {1, 2, 3, 4}; }
__device__ Packed packed() { return {1, 2, 3}; }
__device__ Derived derived() { return {{1, 2}, 3}; }
__device__ Halves halves() { return {{1, 2, 3}, 4, 5}; }
__device__ Flags flags() { return {1, 2, 3, 4, true}; }
__device__ Packs packs() { return {{1, 2, 3, 4}, 5}; }
__device__ Bytes bytes() { return {{1, 2, 3, 4}, 5, 6}; }
__device__ short4v shorts() { return {1, 2, 3, 4}; }
__device__ char4v chars() { return {1, 2, 3, 4}; }
__device__ float3v floats() { return {1, 2, 3}; }
__device__ Mixed mixed() { return {.i = {1, 2, 3}}; }
__device__ HoldsUnion holds_union() { return {1, {.l = 2}}; }
__device__ Many many() { return {1}; }
__device__ Parted parted() { return {{1, 2}, 'a', 'b'}; }
__device__ Merged merged() { return {{1, 2}, 'c', 'a', 'b', 'd', 200, 201}; }
__device__ Clipped clipped() { return {{1, 2}, 1L << 38, 'c'}; }
__device__ Short short_one() { return {1, 2, 3}; }
__device__ short4 hip_shorts() { return {1, 2, 3, 4}; }
__device__ double2 doubles() { return {1, 2}; }

__global__ void call_all() {
  inner();
  nested();
  leading();
  member();
  holds_two();
  natural();
  vectors();
  quad();
  plain_quad();
  packed();
  derived();
  halves();
  flags();
  packs();
  bytes();
  shorts();
  chars();
  floats();
  mixed();
  holds_union();
  many();
  parted();
  merged();
  clipped();
  short_one();
  hip_shorts();
  doubles();
}

int main() {
  call_all<<<1, 4>>>();
  must(hipDeviceSynchronize());
}
