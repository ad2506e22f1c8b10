// victim MISHAP: the mishap happens while a wave is inside `linger` and the main thread is inside a HIP call.
#include "must.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

struct Flags {
  volatile int lingering, released;
} *flags;

__device__ void linger(Flags *flags) {
  flags->lingering = 1;
  while (!flags->released) __builtin_amdgcn_s_sleep(8);
}

__global__ void work(Flags *flags) {
  linger(flags); // @linger
  flags->lingering = 0; // @after
}

// Overwrites every writable mapping that the process shares with another, but for the one that a call may be in now.
void scribble() {
  FILE *maps = fopen("/proc/self/maps", "r");
  char *start, *end, rights[5], rest[4096];
  while (fscanf(maps, "%p-%p %4s%4095[^\n]", &start, &end, rights, rest) == 4) {
    if (rights[1] == 'w' && rights[3] == 's' && !strstr(rest, "lanedb-exchange")) memset(start, 0xa5, end - start);
  }
}

void *suffer(void *name) {
  auto is = [&](const char *mishap) { return !strcmp((char *)name, mishap); };
  if (is("killed")) kill(getpid(), SIGKILL);
  if (is("crash")) *(volatile int *)nullptr = 0;
  if (is("exit")) _exit(3);
  if (is("exec")) execl("/proc/self/exe", "victim", "heir", nullptr);
  if (is("fork")) fork() ? (void)wait(nullptr) : _exit(0);
  if (is("scribble")) scribble();
  for (int descriptor = 3; descriptor < 1024; ++descriptor) {
    if (is("close")) close(descriptor);
    if (is("nonsense")) send(descriptor, "\3\0\0\0abc", 7, MSG_NOSIGNAL);
  }
  if (is("hang")) printf("hanging %d\n", getpid());
  else flags->released = 1;
  return nullptr;
}

int main(int, char **arguments) {
  if (!strcmp(arguments[1], "heir")) return 4;
  // A debugger must put the terminal back as it was.
  termios modes;
  if (!tcgetattr(0, &modes)) modes.c_lflag &= ~ICANON, tcsetattr(0, TCSANOW, &modes);
  must(hipHostMalloc(&flags, sizeof *flags));
  flags->lingering = flags->released = 0;
  pthread_t thread;
  auto wait_and_suffer = [](void *name) {
    while (!flags->lingering && !flags->released) usleep(500);
    return suffer(name);
  };
  pthread_create(&thread, nullptr, wait_and_suffer, arguments[1]);
  work<<<1, 1>>>(flags); // @launch
  must(hipDeviceSynchronize());
  pthread_join(thread, nullptr);
  must(hipHostMalloc(&flags, sizeof *flags));
}
