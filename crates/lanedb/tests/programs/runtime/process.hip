// process CASE: does something to its process while a kernel runs.
#include "expect.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

__global__ void say(int number) { printf("device %d\n", number); }

void use_gpu(const char *who) {
  int *cell = zeroed<int>();
  store<<<1, 1>>>(cell, 42);
  std::printf("%s %d\n", who, fetch(cell));
  std::fflush(stdout);
}

// Leaves a kernel running, on a stream that holds up no other.
Gate spin() {
  Gate gate;
  hipStream_t stream;
  must(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  pass<<<1, 1, 0, stream>>>(gate.flag);
  gives(hipErrorNotReady, hipStreamQuery(stream));
  return gate;
}

int socket_to_lanedb() {
  for (int descriptor = 3; descriptor < 1024; ++descriptor) {
    ucred peer;
    socklen_t size = sizeof peer;
    if (!getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.pid == getppid()) return descriptor;
  }
  return -1;
}

int main(int, char **arguments) {
  auto is = [&](const char *name) { return !strcmp(arguments[1], name); };
  if (is("plain")) use_gpu("plain");
  if (is("fork")) {
    Gate gate = spin();
    if (!fork()) return use_gpu("child"), 0;
    // The servers that the library starts are no children of the program.
    int children = 0;
    while (wait(nullptr) > 0) ++children;
    expect(children == 1);
    gate.open();
    use_gpu("parent");
  }
  if (is("exec")) spin(), execl(arguments[0], arguments[0], "plain", nullptr);
  if (is("exit")) spin(), _exit(3);
  if (is("callback-exit")) must(hipLaunchHostFunc(nullptr, [](void *) { std::exit(4); }, nullptr)), pause();
  if (is("handler-exit")) {
    int *cell = zeroed<int>();
    signal(SIGALRM, [](int) { std::exit(5); });
    ualarm(2000, 0);
    for (hipPointerAttribute_t kind;;) must(hipPointerGetAttributes(&kind, cell));
  }
  if (is("killed")) spin(), raise(SIGKILL);
  if (is("hang")) spin(), std::printf("%d\n", getpid()), std::fflush(stdout), must(hipDeviceSynchronize());
  if (is("close")) {
    spin();
    for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
    must(hipDeviceSynchronize());
  }
  if (is("scribble")) {
    int *cell = zeroed<int>(), found = 0;
    for (int byte : {0xa5, 0, 0xff}) {
      must(hipDeviceSynchronize());
      FILE *maps = fopen("/proc/self/maps", "r");
      char *start, *end, rest[4096];
      while (fscanf(maps, "%p-%p%4095[^\n]", &start, &end, rest) == 3)
        if (strstr(rest, "lanedb-exchange")) memset(start, byte, end - start), found++;
      for (int round = 0; round < 100; round++) must(hipMemset(cell, round, sizeof *cell));
    }
    char last;
    must(hipMemcpy(&last, cell, 1, hipMemcpyDeviceToHost));
    printf("%d times, and then %d\n", found, last);
  }
  if (is("nonsense")) {
    spin();
    send(socket_to_lanedb(), "\3\0\0\0abc", 7, MSG_NOSIGNAL);
    must(hipDeviceSynchronize());
  }
  if (is("signals")) {
    struct sigaction interrupt = {};
    interrupt.sa_handler = [](int) {};
    sigaction(SIGALRM, &interrupt, nullptr);
    itimerval often = {{0, 200}, {0, 200}};
    setitimer(ITIMER_REAL, &often, nullptr);
    int *cell = zeroed<int>();
    for (int round = 0; round < 500; ++round) store<<<1, 1>>>(cell, round), expect(fetch(cell) == round);
    // A write to a terminal would be interrupted too.
    often = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    use_gpu("interrupted");
  }
  if (is("fault")) store<<<1, 1>>>(zeroed<int>() + 1, 1), must(hipDeviceSynchronize());
  if (is("unwatched-fault")) store<<<1, 1>>>(nullptr, 1), pause();
  if (is("touch")) return *(volatile int *)zeroed<int>();
  if (is("print")) {
    std::puts("host 1");
    say<<<1, 1>>>(2);
    must(hipDeviceSynchronize());
    expect(std::freopen("redirected", "w", stdout));
    // Nothing waits for this one but the program's exit.
    say<<<1, 1>>>(3);
  }
}
