// Device functions that return values of every shape that the calling convention treats differently.
#include "must.h"

struct Nothing {};
struct Small { float scale; char codes[2]; };
template <unsigned long Length> struct Letters { char text[Length]; };
union Word { int whole; char bytes[4]; };
struct Words { Word words[3]; };
struct Bits { int x : 4, y : 4, z : 12; };
struct WideBits { double lead; int x : 4, y : 20; };
struct Holed { int first[2]; Nothing nothing; float after; double last; };
struct Open { int length; char rest[]; };

__device__ int table[2] = {41, 42};

__device__ double real() { return threadIdx.x + 0.5; }
__device__ Nothing nothing() { return {}; }
__device__ Small small() { return {1.5f, {'a', 'b'}}; }
template <unsigned long Length> __device__ Letters<Length> letters() {
  Letters<Length> result;
  for (unsigned long i = 0; i < Length; i++) result.text[i] = 'a' + (threadIdx.x + i) % 26;
  return result;
}
__device__ Words words() { return {{{0x61616161}, {0x62626262}, {0x63636363}}}; }
__device__ Bits bits() { return {int(threadIdx.x), -2, 1000}; }
__device__ WideBits wide_bits() { return {2.5, 3, 100000}; }
__device__ Holed holed() { return {{8, 16}, {}, 0.25f, 1e100}; }
__device__ Open open_ended() { return {7}; }
__device__ int &reference() { return table[1]; }

__global__ void call_all() {
  real();
  nothing();
  small();
  letters<8>();
  letters<9>();
  letters<64>();
  words();
  bits();
  wide_bits();
  holed();
  open_ended();
  reference();
}

int main() {
  call_all<<<1, 4>>>();
  must(hipDeviceSynchronize());
}
