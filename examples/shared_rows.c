/* An ordinary OpenMP program, with no mention of warpheap. Linking warpheap-openmp puts `row`, which a team's threads
 * share, on a slot chain, and makes omp_alloc work on the device. */
#include <omp.h>
#include <stdio.h>

enum { ROWS = 512, WIDTH = 4096 };

int main(void) {
  int steps = 0;
#pragma omp target teams distribute reduction(+ : steps)
  for (int number = 0; number < ROWS; number++) {
    int *heights = omp_calloc(WIDTH, sizeof *heights, omp_default_mem_alloc);
    int row[WIDTH];
    if (!heights) continue;
#pragma omp parallel for
    for (int n = 0; n < WIDTH; n++) row[n] = heights[n] + (n >= number);
    for (int n = 1; n < WIDTH; n++) steps += row[n] != row[n - 1];
    omp_free(heights, omp_default_mem_alloc);
  }
  printf("%d rows have %d steps in all\n", ROWS, steps);
}
