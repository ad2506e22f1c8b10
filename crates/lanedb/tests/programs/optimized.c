// Values that only their callers, or the running program, can tell.
#include <stdio.h>

volatile int sink;

__attribute__((noinline)) void touch(int value) {
  sink = value; // @touch
  __asm__ volatile("" ::: "rdi", "rsi", "memory");
}

__attribute__((noinline)) void forget(int given) {
  touch(0); // @forget
  sink = 1;
}

__attribute__((noinline)) int table(int rows, int columns) {
  volatile int cells[rows][columns];
  for (int i = 0; i < rows * columns; i++) cells[i / columns][i % columns] = i;
  touch(rows); // @table
  return cells[rows - 1][columns - 1];
}

int main(int argc, char **argv) {
  forget(42); // @main
  printf("%d\n", table(argc + 1, argc + 2));
  return 0;
}
