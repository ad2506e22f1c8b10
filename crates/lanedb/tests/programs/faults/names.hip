// Every name here has EVIL in it, which a test replaces with an escape sequence.
#include "must.h"
#include <sys/prctl.h>

namespace EVILspace {
enum EVILkind { EVILfirst, EVILsecond };
struct EVILbase { int EVILpart; };
template <typename T> struct EVILbox : EVILbase {
  T EVILmember;
  EVILkind kind;
  __host__ __device__ int EVILmethod() const { return EVILpart; }
};
struct EVILhidden;
} // namespace EVILspace
using namespace EVILspace;
typedef EVILbox<EVILkind> EVILalias;

const char *EVILtext = "EVIL string";
EVILhidden *hidden;
__device__ int EVILtable[4];

#line 100 "EVILfile.hip"
__global__ void EVILkernel(EVILalias EVILargument, int *out) {
  __shared__ int EVILshared;
  int EVILlocal = EVILargument.EVILmethod();
  EVILshared = threadIdx.x;
  EVILtable[threadIdx.x + 4] = EVILlocal + EVILshared;
  out[1 << 20] = 1;
}

int EVILfunction(EVILalias box, const char *text) {
  int *out, (*pointer)(EVILalias, const char *) = EVILfunction;
  must(hipMalloc(&out, 4));
  EVILkernel<<<1, 2>>>(box, out);
  return hipDeviceSynchronize();
}

int main() {
  prctl(PR_SET_NAME, EVILtext);
  return EVILfunction({{1}, EVILsecond, EVILfirst}, EVILtext);
}
