/* cases PATTERN... */
#include <fnmatch.h>
#include <stdio.h>

#include "cases.h"

static struct {
  const char *name;
  void (*run)(void);
} cases[64];
static int case_count;

void add_case(const char *name, void (*run)(void)) {
  cases[case_count].name = name;
  cases[case_count++].run = run;
}

void expect_equal(const char *file, int line, const char *what, long value, long expected) {
  if (value == expected) return;
  fprintf(stderr, "%s:%d: FAILED: %s is %ld, not %ld\n", file, line, what, value, expected);
  exit(EXIT_FAILURE);
}

void expect_used_and_empty(void) {
  if (!omp_get_num_devices()) return;
  wh_stats stats;
  EXPECT_EQ(wh_heap_stats(&stats), WH_OK);
  EXPECT_EQ(stats.total.mapped_bytes > 0, 1);
  EXPECT_EQ(stats.total.live_blocks, 0);
  EXPECT_EQ(wh_heap_check(), WH_OK);
  EXPECT_EQ(wh_heap_reset(), WH_OK);
}

#pragma omp begin declare target
static void *volatile escaped;

__attribute__((noinline)) void *hide(void *pointer) {
  if (!pointer) escaped = pointer;
  __asm__ volatile("" ::: "memory");
  if ((uintptr_t)pointer % 4 == 3) escaped = pointer;
  return pointer;
}

__attribute__((noinline)) void fill(int *values, int count, int seed) {
  values = hide(values);
  for (int n = 0; n < count; n++) values[n] = seed + n;
}

__attribute__((noinline)) int count_wrong(const int *values, int count, int seed) {
  int wrong = 0;
  for (int n = 0; n < count; n++) wrong += values[n] != seed + n;
  return wrong;
}
#pragma omp end declare target

int main(int argc, char **argv) {
  for (int argument = 1; argument < argc; argument++) {
    int matches = 0;
    for (int n = 0; n < case_count; n++) {
      if (fnmatch(argv[argument], cases[n].name, 0) != 0) continue;
      cases[n].run();
      matches++;
    }
    EXPECT_EQ(matches > 0, 1);
  }
  puts("passed");
}
