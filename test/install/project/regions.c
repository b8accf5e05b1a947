/* A user's program that knows nothing of warpheap. Its block is too large for the vendor's default heap. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  int sum = 0;
#pragma omp target map(from : sum)
  {
    volatile int *block = omp_alloc(100 << 20, omp_default_mem_alloc);
    if (block) block[0] = 42;
    sum = block ? block[0] : 0;
    omp_free((void *)block, omp_default_mem_alloc);
  }
  printf("%d\n", sum);
  return 0;
}
