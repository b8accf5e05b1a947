// regions leak|clean: what only OpenMP has. Its runtime leaves blocks behind, and a device's destructors run last.
#include <omp.h>

#include <cstdlib>
#include <cstring>

#pragma omp begin declare target
static struct Cache {
  int *volatile values = nullptr;
  ~Cache() { delete[] values; }
} cache, other;  // LLVM 19 skips a destructor that is the only one
static void *volatile lost[2];
#pragma omp end declare target

int main(int argc, char **argv) {
  bool leaks = argc > 1 && strcmp(argv[1], "leak") == 0;
  int sum = 0;
#pragma omp target teams num_teams(2) reduction(+ : sum)
#pragma omp parallel num_threads(2) reduction(+ : sum)
#pragma omp parallel reduction(+ : sum)
  sum++;
#pragma omp target  // line: region
  {
    cache.values = new int[25];
    if (leaks) lost[0] = new double[3];                        // line: new
    if (leaks) lost[1] = omp_alloc(7, omp_default_mem_alloc);  // line: omp_alloc
  }
  return sum ? EXIT_SUCCESS : EXIT_FAILURE;
}
