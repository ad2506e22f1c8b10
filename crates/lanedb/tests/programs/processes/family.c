// Makes children in the way that its argument names. Each child calls `work`.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;
int inherited = 1;
__thread int own = 7;
const int constant = 201;

int work(int number) {
  int doubled = 2 * number; // @work
  return doubled; // @worked
}

void reap(void) {
  for (int status; wait(&status) > 0;)
    printf("child gave %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)); // @reaped
}

void *idle(void *unused) {
  pause();
  return unused;
}

int main(int count, char **values) {
  const char *way = values[1];
  char *again[] = {values[0], "leaf", NULL};
  setbuf(stdout, NULL);
  inherited = 5;
  if (!strcmp(way, "leaf")) return work(21);
  if (!strcmp(way, "fork"))
    for (int number = 1; number <= 3; number++) {
      pid_t child = fork(); // @fork
      if (!child) return work(number); // @forked
      reap();
    }
  if (!strcmp(way, "vfork") && !vfork()) { // @vfork
    work(4);
    execv(again[0], again);
  }
  if (!strcmp(way, "spawn")) posix_spawn(&(pid_t){0}, again[0], NULL, NULL, again, environ);
  if (!strcmp(way, "daemon")) {
    pid_t parent = getpid();
    if (fork()) return 3;
    while (getppid() == parent) usleep(1000);
    return work(9);
  }
  if (!strcmp(way, "sleeper") && !fork()) {
    puts("asleep");
    pause();
  }
  if (!strcmp(way, "events")) {
    dlclose(dlopen("libresolv.so.2", RTLD_NOW));
    signal(SIGALRM, SIG_IGN), raise(SIGALRM);
    printf("closing gave %d\n", close(99));
    execv(again[0], again);
  }
  if (!strcmp(way, "crash")) {
    char *heap = strdup("on the heap");
    pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    own = 8;
    *(volatile int *)16 = heap[0]; // @crash
  }
  reap();
  return 0; // @end
}
