/* Whatever C can pass to a function, a launch passes to a kernel; and evaluates once. */
#include <warpheap/emu.h>

enum { THREADS = 6 };

typedef struct pair {
  const int first;
  unsigned second : 3;
} pair;

static int total;

static __global__ void add_one(void) { atomicAdd(&total, 1); }
static __global__ void add(int amount) { atomicAdd(&total, amount); }
static __global__ void subtract(int amount) { atomicSub(&total, amount); }
static __global__ void add_converted(float real, unsigned char byte, const int *none, _Bool truth) {
  add((int)real + byte + !none + truth);
}
static __global__ void add_pair(pair both) {
  both.second++;
  __syncthreads();
  add(both.first + both.second);
}
static __global__ void add_corner(int width, int rows[][width], const char *text) { add(rows[1][width - 1] + *text); }
static __global__ void call(void (*function)(int), int amount) { function(amount); }
static __global__ void add_many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l,
                                int m, int n, int o, int p, int q) {
  add(a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p + q);
}

#ifndef __clang__
__attribute__((optimize("O0")))
#endif
static void launch_without_optimisation(void) {
  WH_LAUNCH(add_one, 2, 3);
}

#define EACH_ADDS(amount, ...)           \
  do {                                   \
    total = 0;                           \
    __VA_ARGS__;                         \
    assert(total == THREADS * (amount)); \
  } while (0)

int main(int argc, char **argv) {
  int next = 0;
  pair both = {10, 2};
  EACH_ADDS(1, WH_LAUNCH(add_one, 2, 3));
  EACH_ADDS(1, launch_without_optimisation());
  EACH_ADDS(1, WH_LAUNCH(add, 2, 3, ++next));
  EACH_ADDS(2, WH_LAUNCH(add, 2, 3, both.second));
  EACH_ADDS(9, WH_LAUNCH(add_converted, 2, 3, 3, 4, 0, argv));
  EACH_ADDS(13, WH_LAUNCH(add_pair, 2, 3, both));
  EACH_ADDS(4, WH_LAUNCH(add_pair, 2, 3, ((pair){1, 2})));
  EACH_ADDS(5, WH_LAUNCH(call, 2, 3, add, 5));
  EACH_ADDS(18, WH_LAUNCH(add_many, 2, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2));

  int width = argc + 2;
  int tables[2][2][width];
  tables[1][1][width - 1] = 7;
  EACH_ADDS(7 + 'a', WH_LAUNCH(add_corner, 2, 3, width, tables[next++], "a"));
  assert(next == 2);

  void (*kernels[])(int) = {add, subtract};
  EACH_ADDS(-3, WH_LAUNCH(kernels[--next], 2, 3, 3));
  EACH_ADDS(3, WH_LAUNCH(*kernels[--next], 2, 3, 3));
  EACH_ADDS(-3, WH_LAUNCH(next ? add : subtract, 2, 3, 3));
  assert(next == 0);
  return cudaGetLastError() != cudaSuccess;
}
