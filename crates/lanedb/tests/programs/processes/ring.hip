// A real MPI program. Only Open MPI's library is needed, not its headers.
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <hip/hip_runtime.h>

__global__ void exchange(int *to, int rank, int halo) {
  to[threadIdx.x] = rank + halo + blockIdx.x; // @store
}

__global__ void await(volatile int *flag) {
  while (*flag != 41)
    flag[1] = 0;
}

void *mpi;

template <typename... Arguments> int call(const char *name, Arguments... arguments) {
  return ((int (*)(Arguments...))dlsym(mpi, name))(arguments...);
}

int main(int count, char **values) {
  const char *way = count > 1 ? values[1] : "";
  mpi = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
  void *world = dlsym(mpi, "ompi_mpi_comm_world");
  int rank, *cells;
  call("MPI_Init", nullptr, nullptr), call("MPI_Comm_rank", world, &rank);
  (void)hipMalloc(&cells, 256), (void)hipMemset(cells, 0, 256);
  if (rank == 2 && !strcmp(way, "hang")) await<<<1, 1>>>(cells);
  exchange<<<1, 64>>>(cells, rank, rank == 1 ? 0 : 8);
  if (rank != 1 && !strcmp(way, "race")) exchange<<<2, 64>>>(cells, rank, 1);
  (void)hipDeviceSynchronize();
  if (rank == 0 && !strcmp(way, "hang")) puts("rank 0 waits"), fflush(stdout);
  call("MPI_Barrier", world);
  return call("MPI_Finalize");
}
