// Runs one tiny kernel. With an argument, it then prints the microseconds of each HIP call, and of a peer.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__global__ void increment(int *cell) { ++*cell; }

void must(hipError_t status) {
  if (status != hipSuccess) std::exit(1);
}

// The seconds that one of `rounds` calls takes, in the best of five tries.
template <class Step> double cost(int rounds, Step step) {
  double best = 1e9;
  for (int attempt = 0; attempt < 5; ++attempt) {
    timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int round = 0; round < rounds; ++round) step();
    must(hipDeviceSynchronize());
    clock_gettime(CLOCK_MONOTONIC, &end);
    best = fmin(best, (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9) / rounds);
  }
  return best;
}

// A byte to another process and back.
double round_trip() {
  int there[2], back[2];
  char byte = 0;
  if (pipe(there) || pipe(back)) std::exit(1);
  if (!fork()) {
    close(there[1]);
    while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {}
    _exit(0);
  }
  double seconds = cost(2000, [&] {
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) std::exit(1);
  });
  close(there[1]);
  wait(nullptr);
  return seconds;
}

int main(int count, char **) {
  constexpr size_t LARGE = 256 << 20;
  int *device, value = 0;
  must(hipMalloc(&device, count > 1 ? LARGE : sizeof value));
  must(hipMemcpy(device, &value, sizeof value, hipMemcpyHostToDevice));
  increment<<<1, 1>>>(device);
  must(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost));
  if (count == 1) return value != 1;

  auto report = [](const char *what, double ours, const char *peer, double theirs) {
    std::printf("%s|%f|%s|%f\n", what, ours * 1e6, peer, theirs * 1e6);
  };
  double trip = round_trip();
  auto launch = [&] { increment<<<1, 1>>>(device); };
  auto small = [&] { must(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost)); };
  report("a launch, of many in a row", cost(2000, launch), "pipe round trip", trip);
  report("a launch and a wait", cost(2000, [&] { launch(), must(hipDeviceSynchronize()); }), "pipe round trip", trip);
  report("a copy of 4 bytes", cost(2000, small), "pipe round trip", trip);

  static char *volatile first = (char *)memset(malloc(LARGE), 1, LARGE), *volatile second = (char *)malloc(LARGE);
  double host = cost(1, [] { memcpy(second, first, LARGE); });
  auto large = [](auto to, auto from) { return cost(1, [=] { must(hipMemcpy(to, from, LARGE, hipMemcpyDefault)); }); };
  report("256 MiB to the device", large(device, first), "memcpy", host);
  report("256 MiB to the host", large(first, device), "memcpy", host);
}
