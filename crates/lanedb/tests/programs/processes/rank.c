// A rank with no MPI library. Rank 1 lingers if it is told to.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **values) {
  int rank = atoi(getenv("PMI_RANK"));
  if (count > 1 && rank == 1) sleep(600);
  printf("%s\n", getenv("LANEDB_JOB") || getenv("OMPI_LANEDB_JOB") ? "has the secret" : "done"); // @done
  return 0;
}
