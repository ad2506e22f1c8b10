// Debian's rocRAND: built by others, for ROCm 5 and gfx90a, in code object version 4.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

// Debian's headers need those of its own HIP, so the few functions are declared here.
extern "C" {
int hipMalloc(void *, size_t), hipMemcpy(void *, const void *, size_t, int);
int rocrand_create_generator(void **, int), rocrand_set_seed(void *, unsigned long long);
int rocrand_generate(void *, void *, size_t), rocrand_generate_normal(void *, void *, size_t, float, float);
int rocrand_generate_uniform_double(void *, void *, size_t), rocrand_generate_poisson(void *, void *, size_t, double);
}

constexpr size_t COUNT = 1 << 16;
constexpr int MTGP32 = 403, PHILOX = 404, SOBOL32 = 501;

void must(int status, int line = __builtin_LINE()) {
  if (status) std::printf("line %d: status %d\n", line, status), std::exit(1);
}

template <class T, class Generate> std::vector<T> draw(int kind, Generate generate) {
  void *generator, *device;
  must(rocrand_create_generator(&generator, kind));
  if (kind != SOBOL32) must(rocrand_set_seed(generator, 0));
  must(hipMalloc(&device, COUNT * sizeof(T)));
  must(generate(generator, device, COUNT));
  std::vector<T> values(COUNT);
  must(hipMemcpy(values.data(), device, COUNT * sizeof(T), 2));
  return values;
}

template <class T> void summarize(const char *name, const std::vector<T> &values) {
  double sum = 0, squares = 0;
  for (double value : values) sum += value, squares += value * value;
  double mean = sum / COUNT;
  std::printf("%s: mean %.1f, deviation %.1f\n", name, mean, std::sqrt(squares / COUNT - mean * mean));
}

int main() {
  auto philox = draw<unsigned>(PHILOX, rocrand_generate);
  std::printf("philox: %08x %08x %08x %08x\n", philox[0], philox[1], philox[2], philox[3]);

  // The first 2^n points of a Sobol sequence fall one in each of 2^n equal intervals.
  std::vector<bool> hit(COUNT);
  size_t intervals = 0;
  for (unsigned point : draw<unsigned>(SOBOL32, rocrand_generate))
    intervals += !hit[point >> 16], hit[point >> 16] = true;
  std::printf("sobol: %zu intervals\n", intervals);

  summarize("uniform", draw<double>(MTGP32, rocrand_generate_uniform_double));
  summarize("normal", draw<float>(PHILOX, [](auto... all) { return rocrand_generate_normal(all..., 5, 2); }));
  summarize("poisson", draw<unsigned>(PHILOX, [](auto... all) { return rocrand_generate_poisson(all..., 9); }));
}
