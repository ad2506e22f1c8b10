#include <string.h>
#include <unistd.h>

struct mixed { long whole; double real; };
struct large { long parts[4]; };

long total;
char **arguments;
__thread int own = 77;

long add(long a, long b) { return a + b; }
long many(long a, long b, long c, long d, long e, long f, long g, long h) { return a + b + c + d + e + f + 10 * g + 100 * h; }
struct mixed scale(struct mixed value, float by) { return (struct mixed){value.whole * 2, value.real * by}; }
struct large reverse(struct large value) { return (struct large){{value.parts[3], value.parts[2], value.parts[1], value.parts[0]}}; }
size_t measure(const char *text) { return strlen(text); }
void crash(void) { *(volatile int *)0 = 1; }
void hang(void) { for (;;) pause(); }
void done(void) {}

int main(int count, char **values) {
  arguments = values;
  for (long i = 0; i < 1000; i++)
    total = add(total, i);
  done();
  return total == 499500 ? 10 + count : 1;
}
