// Programs that don't get to their end. The argument names the case.
#include "cases.h"

#include <signal.h>
#include <unistd.h>

__global__ void collide(int *a) { *a = blockIdx.x; }
__global__ void fine(int *a) { a[global_id()] = 1; }
__global__ void spin(volatile int *flag) { while (!*flag) {} }

// Says that it has got this far, and waits for the end of its input.
void linger() {
  must(hipDeviceSynchronize());
  std::printf("%d\n", getpid());
  std::fflush(stdout);
  while (std::getchar() != EOF) {}
}

void run_fine() {
  fine<<<BLOCKS, THREADS>>>(zeros());
  must(hipDeviceSynchronize());
}

void list_cases() {
  CASE(race, collide<<<BLOCKS, 1>>>(zeros()));
  CASE(fine, run_fine());
  CASE(race_and_linger, collide<<<BLOCKS, 1>>>(zeros()); linger(); std::exit(0));
  CASE(fine_and_linger, run_fine(); linger(); std::exit(0));
  CASE(leave_on_term, run_fine(); signal(SIGTERM, [](int) { _exit(0); }); linger());
  CASE(die_in_kernel, run_fine(); spin<<<1, 1>>>(zeros()); raise(SIGKILL));
  CASE(leave_in_kernel, run_fine(); spin<<<1, 1>>>(zeros()); _exit(0));
  CASE(ignore_errors, (void)hipDeviceSynchronize(); std::exit(0));
  CASE(race_and_leave_in_callback, collide<<<BLOCKS, 1>>>(zeros()); must(hipDeviceSynchronize());
       must(hipLaunchHostFunc(nullptr, [](void *) { std::exit(0); }, nullptr)));
  CASE(leave_after_kernel, run_fine(); _exit(0));
}
