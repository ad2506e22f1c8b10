// Waits in system calls until a byte arrives on its standard input, and fails if one of them is cut short.
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

int handled;
static void handle(int signal) { handled++; }

long read_byte(char *byte);
__asm__(".globl read_byte, at_syscall\n"
        "read_byte: mov %rdi, %rsi; xor %edi, %edi; mov $1, %edx; xor %eax, %eax\n"
        "at_syscall: syscall; ret\n");

void got_byte(void) {}

int main(void) {
  struct epoll_event event = {EPOLLIN};
  int poller = epoll_create(1);
  char byte;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  signal(SIGUSR1, handle);
  epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event);
  if (read_byte(&byte) != 1) return 100;
  got_byte();
  if (epoll_wait(poller, &event, 1, -1) != 1) return 101;
  got_byte();
  return handled;
}
