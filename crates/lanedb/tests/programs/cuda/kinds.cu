// Kernels whose host stubs nvcc makes in different ways, and the C++ that it describes in its own.
#include <cstdio>

namespace physics {
enum class Mode { Add, Multiply };
__constant__ float gravity = 10;

struct Body {
  float mass;
};
struct Planet : Body {
  int moons;
  __device__ float weight() const {
    return mass * gravity; // @weight
  }
};

template <int Rounds> __global__ void orbit(Planet planet, Mode mode) {
  float total = 0; // @first
  for (int i = 0; i < Rounds; i++)
    total += planet.weight();
  printf("total %g\n", total); // @print
  __nanosleep(1); // @after
}
} // namespace physics

static __global__ void hidden() {
  __brkpt(); // @trap
  __nanosleep(1);
}

namespace {
__global__ void nameless(int) {}
} // namespace

extern "C" __global__ void plain(int) {}

int main() {
  nameless<<<1, 1>>>(0);
  plain<<<1, 1>>>(0);
  physics::orbit<3><<<1, 1>>>({{2}, 5}, physics::Mode::Multiply);
  hidden<<<1, 1>>>();
  return cudaDeviceSynchronize();
}
