// Runs `shared` in a forked child, in a vforked one and in itself, then has a second thread replace the program.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int shared(void) { return 5; }

static void expect(pid_t child, int code) {
  int status;
  if (waitpid(child, &status, 0) != child || !WIFEXITED(status) || WEXITSTATUS(status) != code) exit(1);
}

static void *replace(void *program) { return (void *)(long)execl(program, program, NULL); }

int main(int argc, char **argv) {
  pthread_t thread;
  pid_t child = fork();
  if (child == 0) _exit(shared());
  expect(child, 5);
  child = vfork();
  if (child == 0) _exit(shared() + execl("/bin/sh", "sh", "-c", "exit 6", NULL));
  expect(child, 6);
  shared();
  pthread_create(&thread, 0, replace, argv[1]);
  pthread_exit(0);
}
