// The ways in which programs wrap their allocations. The argument names the case.
#include "cases.h"

__global__ void fill(int *a) { a[threadIdx.x] = 1; }

void provide(int *&memory) { must(hipMalloc(&memory, 8)); } // @provide

struct Array {
  int *memory;
  Array() { provide(memory); }
  ~Array() { must(hipFree(memory)); } // @destroy
};

void direct() {
  int *a;
  must(hipMalloc(&a, 8)); // @direct
  fill<<<1, 3>>>(a);      // @launch
}

void nested() {
  int *a;
  {
    Array array; // @array
    a = array.memory;
  } // @scope
  fill<<<1, 1>>>(a);
}

void list_cases() {
  CASE(direct, direct());
  CASE(nested, nested());
}
