/* Times the emulator, as C or C++. Prints "name<TAB>microseconds", the best of many launches, for each case whose name
 * contains the argument. A wrong result ends it. */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <warpheap/emu.h>

#include "emu_kernels.h"

enum { MOST_THREADS = 1 << 24, LANES = 64, TILE = 16, LEAST_LAUNCHES = 7 };

static float in[MOST_THREADS], out[MOST_THREADS];
static float *kept[1 << 18];

static float sum_of(unsigned first, unsigned end) {
  float sum = 0;
  while (first < end) sum += in[first++];
  return sum;
}

/* Each launches once, and says whether the last result is right. */
typedef bool launcher(unsigned threads, unsigned block);

static bool element_wise(unsigned threads, unsigned block) {
  WH_LAUNCH(scale_and_add, (threads + block - 1) / block, block, out, in, threads);
  return out[threads - 1] == 2 * in[threads - 1] + 1;
}

static bool tiles(unsigned threads, unsigned block) {
  dim3 grid = {1024 / TILE, threads / 1024 / (block / TILE), 1};
  dim3 shape = {TILE, block / TILE, 1};
  WH_LAUNCH(scale_and_add_tile, grid, shape, out, in, 1024U);
  return out[threads - 1] == 2 * in[threads - 1] + 1;
}

static bool reduction(unsigned threads, unsigned block) {
  WH_LAUNCH(reduce, threads / block, block, out, in);
  return out[threads / block - 1] == sum_of(threads - block, threads);
}

static bool warp_scan(unsigned threads, unsigned block) {
  WH_LAUNCH(scan, threads / block, block, out, in);
  return out[threads - 1] == sum_of(threads - LANES, threads);
}

static bool temporaries(unsigned threads, unsigned block) {
  WH_LAUNCH(churn_temporaries, threads / block, block, out, in);
  return out[threads - 1] == (float)CHURN_ROUNDS * in[threads - 1];
}

static bool between_threads(unsigned threads, unsigned block) {
  WH_LAUNCH(churn_between_threads, threads / block, block, out, in);
  return out[threads - 1] == (float)CHURN_ROUNDS * in[threads - 1];
}

static bool between_launches(unsigned threads, unsigned block) {
  for (unsigned seed = CHURN_ROUNDS + 1; seed--;) WH_LAUNCH(churn_between_launches, threads / block, block, kept, seed);
  return !kept[threads - 1];
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static const struct {
  const char *name;
  launcher *launch;
  unsigned threads, block;
} cases[] = {
    {"element-wise, 1M threads", element_wise, 1 << 20, 256},
    {"element-wise, 16M threads", element_wise, 1 << 24, 1024},
    {"element-wise, blocks of 33", element_wise, 100000, 33},
    {"element-wise, tiles of 16 by 16", tiles, 1 << 20, 256},
    {"element-wise, 4K threads", element_wise, 4096, 128},
    {"element-wise, 32 threads", element_wise, 32, 32},
    {"reduction, 1M threads", reduction, 1 << 20, 256},
    {"reduction, blocks of 1,024", reduction, 1 << 18, 1024},
    {"reduction, blocks of 64", reduction, 1 << 18, 64},
    {"reduction, 256 threads", reduction, 256, 256},
    {"warp scan, 1M threads", warp_scan, 1 << 20, 256},
    {"warp scan, blocks of 64", warp_scan, 1 << 18, 64},
    {"warp scan, 128 threads", warp_scan, 128, 128},
    {"churn, temporaries", temporaries, 1 << 18, 256},
    {"churn, between threads", between_threads, 1 << 18, 256},
    {"churn, between launches", between_launches, 1 << 18, 256},
};

int main(int argc, char **argv) {
  wh_emu_set_lanes(LANES);
  for (unsigned i = 0; i < MOST_THREADS; i++) in[i] = (float)(i % 7 + 1);
  for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
    if (argc > 1 && !strstr(cases[n].name, argv[1])) continue;
    memset(out, 0, cases[n].threads * sizeof *out);
    double best = 1e18;
    double end = microseconds() + 3e5;
    for (unsigned launches = 0; launches < LEAST_LAUNCHES || microseconds() < end; launches++) {
      double start = microseconds();
      bool is_right = cases[n].launch(cases[n].threads, cases[n].block);
      double time = microseconds() - start;
      if (time < best) best = time;
      if (is_right) continue;
      fprintf(stderr, "%s: wrong result\n", cases[n].name);
      return EXIT_FAILURE;
    }
    printf("%s\t%.2f\n", cases[n].name, best);
  }
  return EXIT_SUCCESS;
}
