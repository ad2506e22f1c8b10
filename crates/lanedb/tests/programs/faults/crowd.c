// crowd COUNT: that many threads call `meet`, and each is sent a signal meanwhile.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_barrier_t start, end;
static sem_t handled;

void meet(void) {}

static void handle(int signal) { sem_post(&handled); }

static void *attend(void *unused) {
  pthread_barrier_wait(&start);
  meet();
  pthread_barrier_wait(&end);
  return unused;
}

int main(int argc, char **argv) {
  int count = atoi(argv[1]);
  pthread_t threads[count];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 64 << 10);
  pthread_barrier_init(&start, NULL, count + 1);
  pthread_barrier_init(&end, NULL, count + 1);
  sem_init(&handled, 0, 0);
  signal(SIGUSR1, handle);
  for (int i = 0; i < count; ++i) {
    if (pthread_create(&threads[i], &small, attend, NULL)) return 1;
  }
  pthread_barrier_wait(&start);
  for (int i = 0; i < count; ++i) pthread_kill(threads[i], SIGUSR1);
  for (int i = 0; i < count; ++i) sem_wait(&handled);
  pthread_barrier_wait(&end);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  printf("%d signals handled\n", count);
}
