// Host code that calls in every way, throws, takes signals, starts threads and reads its surroundings.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

int counter;

int fibonacci(int n) {
  if (n < 2)
    return n; // @base-case
  int first = fibonacci(n - 1); // @recurse
  return first + fibonacci(n - 2); // @sum
}

// A comment between functions. // @between
[[gnu::always_inline]] inline int halved(int whole) {
  int half = whole / 2; // @halved
  return half; // @halved-return
}

namespace shapes {
int area(int side) { return side * side; } // @area-square
int area(int width, int height) { return width * height; } // @area-rectangle
} // namespace shapes

void reject(int code) {
  if (code) throw code; // @throw
}

void on_signal(int) {
  counter += 100; // @handler
}

void work(int amount) {
  __atomic_add_fetch(&counter, amount, __ATOMIC_RELAXED); // @work
}

int main(int argc, char **argv) {
  int total = fibonacci(3); // @call-fibonacci
  total += halved(10); // @call-halved
  auto add = [&](int more) { // @define-lambda
    total += more; // @lambda
  };
  add(shapes::area(2) + shapes::area(2, 3)); // @call-lambda
  for (int round = 0; round < 4; ++round) // @loop
    counter += round; // @count
  try {
    reject(7); // @call-reject
  } catch (int code) {
    total += code; // @caught
  }
  if (argc > 1 && !std::strcmp(argv[1], "signal")) { // @choose
    std::signal(SIGUSR1, on_signal);
    std::raise(SIGUSR1); // @raise
  }
  if (argc > 1 && !std::strcmp(argv[1], "threads")) {
    std::thread first(work, 1000), second(work, 2000);
    first.join();
    second.join();
  }
  const char *greeting = std::getenv("GREETING"); // @environment
  std::printf("%d %d %s %s\n", total, counter, argv[argc - 1], greeting ? greeting : "-"); // @print
  return argc > 2 ? 9 : 0;
}
