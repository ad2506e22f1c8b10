// Shows how it was started, or with no arguments answers each line that it reads.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

int large[1000000];

void forever(void) {
  puts("stuck");
  for (;;) pause();
}

int *pages_with_a_hole(void) {
  char *pages = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(pages + 4096, 4096);
  return (int *)pages;
}

void answer(const char *line) {
  printf("got %s", line); // @answer
  fflush(stdout);
}

int main(int count, char **arguments) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  char line[4096];
  if (count == 1) {
    while (fgets(line, sizeof line, stdin)) answer(line);
    return 0;
  }
  large[123456] = 7; // @print
  for (int i = 1; i < count; ++i) printf("<%s>", arguments[i]);
  printf(" %s %s %s\n", getenv("ADDED"), getenv("HOME") ? "home" : "homeless", getcwd(line, sizeof line));
  fputs("é\n", stderr);
  int total = 0;
  for (int i = 1; i <= 5; ++i) {
    int count = i;
    total += count; // @add
  }
  return total; // @end
}
