// Functions for the debugger to call.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

int total;
sem_t asked, answered;

int add(int a, int b) {
  return a + b; // @add
}

int accumulate(int amount) {
  total += amount;
  return total; // @accumulated
}

int crash(int *nowhere) {
  return *nowhere; // @crash
}

void handler(int number) {
  total += number; // @handler
}

int ring(void) { return raise(SIGALRM); }

void *answer(void *unused) {
  for (;;) {
    sem_wait(&asked);
    sem_post(&answered); // @answer
  }
}

int ask(void) {
  sem_post(&asked);
  sem_wait(&answered);
  return 42;
}

int main(void) {
  pthread_t helper;
  signal(SIGALRM, handler);
  sem_init(&asked, 0, 0), sem_init(&answered, 0, 0);
  double scale = 1.5;
  int sum = 0; // @start
  for (int i = 0; i < 5; i++)
    sum += i; // @loop
  pthread_create(&helper, NULL, answer, NULL);
  printf("%d %g\n", sum, scale); // @end
}
