// What nvcc describes in ways of its own: namespaces, enumerations, base classes, methods and inlined calls.
namespace physics {
enum class Mode { Add, Multiply };
enum Axis { across, down };
__device__ int steps = 3;
__constant__ float gravity = 9.8f;

struct Body {
  float mass;
};
struct Planet : Body {
  int moons;
  __device__ float weight() const {
    return mass * gravity; // @weight
  }
};

__device__ __forceinline__ void pause() { __nanosleep(1); }
__device__ __forceinline__ void rest() {
  pause();
}

__global__ void orbit(float *out, Planet planet, Mode mode, Axis axis) {
  __shared__ float tile[32];
  float total = 0; // @first
  for (int i = 0; i < steps; i++)
    total += planet.weight(); // @sum
  tile[threadIdx.x] = total;
  rest(); // @rest
  out[axis] = mode == Mode::Add ? tile[0] : total * 2;
}
} // namespace physics

int main() {
  physics::orbit<<<1, 32>>>(nullptr, {}, physics::Mode::Add, physics::down);
}
