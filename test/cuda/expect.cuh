#pragma once

#include <warpheap/warpheap.h>

#include <cstdio>
#include <cstdlib>

constexpr int kSkipped = 77;

static void expect(bool holds, const char *file, int line, const char *condition) {
  if (holds) return;
  fprintf(stderr, "%s:%d: FAILED: %s\n", file, line, condition);
  exit(EXIT_FAILURE);
}
#define EXPECT(condition) expect(condition, __FILE__, __LINE__, #condition)
#define EXPECT_OK(call) EXPECT((call) == 0)

static uint64_t live_blocks() {
  wh_stats stats;
  EXPECT(wh_heap_stats(&stats) == WH_OK);
  return stats.total.live_blocks;
}
