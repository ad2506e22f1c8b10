// Host code that leaves frames behind: by longjmp, by exceptions, and for signals' handlers.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <sys/time.h>
#include <unistd.h>

jmp_buf place;
volatile int ticks, pokes;

struct Pair {
  long whole;
  double part;
};

struct Guard {
  ~Guard() { ++pokes; }
};

void leave() {
  longjmp(place, 1); // @longjmp
}

int land_inside() {
  if (!setjmp(place)) leave();
  return 5;
}

int fail() {
  Guard guard;
  throw 3; // @throw
}

int catch_inside() {
  try {
    return fail();
  } catch (int code) {
    return code;
  }
}

Pair pair(long whole) {
  return {whole, 0.5}; // @pair
}

template <class T> T same(T value) {
  return value; // @same
}

extern "C" int write_to_nobody(const char *text) {
  int ends[2];
  if (pipe(ends) || close(ends[0])) return 0;
  return write(ends[1], text, 1);
}

int main(int argc, char **) {
  signal(SIGALRM, [](int) { ticks = ticks + 1; });
  signal(SIGUSR1, [](int) { pokes = pokes + 100; });
  int total = land_inside(); // @start
  if (!setjmp(place)) // @setjmp
    leave(); // @leave
  total += catch_inside(); // @catch-inside
  try {
    total += fail(); // @fail
  } catch (int code) {
    total += code; // @caught
  }
  Pair made = pair(same(1) + same(2.0)); // @make
  std::printf("%d %ld %g %d\n", total, made.whole, made.part, pokes); // @print
  if (argc < 2) return 0;
  itimerval often = {{0, 100}, {0, 100}};
  setitimer(ITIMER_REAL, &often, nullptr);
  for (int round = 0; round < 200; ++round) total += round; // @loop
  while (ticks < 50) {} // @wait
  return *(volatile int *)8; // @crash
}
