// racing THREADS ROUNDS: every thread calls `visit` that often, under a rain of signals.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static pthread_barrier_t start;
static pthread_t threads[1000];
static int count, rounds;
long visits;
__thread long number;

void visit(void) { __atomic_fetch_add(&visits, 1, __ATOMIC_RELAXED); }
static void ignore(int signal) {}

static void *work(void *argument) {
  number = (long)argument;
  pthread_barrier_wait(&start);
  for (int i = 0; i < rounds; i++) {
    pthread_kill(threads[(number + 1) % count], SIGUSR1);
    visit();
  }
  pthread_barrier_wait(&start);
  return 0;
}

int main(int argc, char **argv) {
  count = atoi(argv[1]);
  rounds = atoi(argv[2]);
  signal(SIGUSR1, ignore);
  pthread_barrier_init(&start, 0, count + 1);
  for (long i = 0; i < count; i++)
    pthread_create(&threads[i], 0, work, (void *)i);
  pthread_barrier_wait(&start);
  pthread_barrier_wait(&start);
  for (int i = 0; i < count; i++)
    pthread_join(threads[i], 0);
  return visits != (long)count * rounds;
}
