#include "safe/early.h"

enum { EARLY_BYTES = 8 << 20 };

/* The granule before each block holds its capacity, and the value of `early_used` before it. */
static wh_granule_data early[EARLY_BYTES / WH_GRANULE];
static size_t early_used;

WH_FUNCTION WH_OUT_OF_LINE void *wh_early_take(size_t size, size_t alignment) {
  if (size > EARLY_BYTES || alignment > EARLY_BYTES) return nullptr;
  size_t start = early_used + WH_GRANULE;
  start += (0 - (uintptr_t)early - start) & (alignment - 1);
  wh_granule_data header = {wh_whole_granules(size ? size : 1), early_used};
  if (start + header.low > EARLY_BYTES) return nullptr;
  early[start / WH_GRANULE - 1] = header;
  early_used = start + header.low;
  return &early[start / WH_GRANULE];
}

WH_FUNCTION size_t wh_early_capacity(const void *block) {
  size_t start = (uintptr_t)block - (uintptr_t)early;
  return start && start < early_used && start % WH_GRANULE == 0 ? early[start / WH_GRANULE - 1].low : 0;
}

WH_FUNCTION void wh_early_give(void *block) {
  size_t start = (uintptr_t)block - (uintptr_t)early;
  wh_granule_data header = early[start / WH_GRANULE - 1];
  if (!wh_the_heap.control && start + header.low == early_used) early_used = header.high;
}
