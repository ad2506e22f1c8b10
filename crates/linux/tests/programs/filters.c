// Calls `probe` with each row of a table that the debugger fills, after enough calls to make a breakpoint there hot.
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

long rows[256][3], count;

// Whether `a` is less than `b`. The flags are live at `compared`, and `inside` is within five bytes of it.
long probe(long a, long b, long c, long is_row);
long probe_inside(void);
__asm__(".text\n.globl probe, compared, inside\n"
        "probe: mov $7, %eax; movq %rax, %xmm0; movq %rax, %xmm1; cmp %rsi, %rdi\n"
        "compared: setl %al\n"
        "inside: movq %xmm0, %rcx; movq %xmm1, %rdx; add %rcx, %rax; sub %rdx, %rax; ret\n"
        "probe_inside: xor %eax, %eax; movq %rax, %xmm0; movq %rax, %xmm1; jmp inside\n");

void between(void) {}

static void warm_up(void) {
  for (long i = -100; i < 100; i++)
    if (probe(i, 0, 0, 0) != (i < 0)) abort();
}

int main(void) {
  for (between(); count > 0; between()) {
    warm_up();
    for (int i = 0; i < count; i++)
      if (probe(rows[i][0], rows[i][1], rows[i][2], 1) != (rows[i][0] < rows[i][1])) abort();
  }
  // A child must be able to run the code that its parent has a patch in.
  int status = 1;
  if (fork() == 0) _exit(probe(1, 2, 0, 1) != 1);
  wait(&status);
  for (int i = 0; i < 1000; i++) status |= probe_inside();
  warm_up();
  return status;
}
