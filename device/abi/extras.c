/* The allocation calls that the vendors' device libraries lack. */
#include <warpheap/warpheap.h>

#include "safe/safe.h"

/* Blocks are aligned to granules and hold whole ones, so they are cleared and copied 16 bytes at a time. */
typedef struct __attribute__((aligned(WH_GRANULE), may_alias)) granule {
  uint64_t low, high;
} granule;

/* A block longer than this is shared among the warp's lanes, whose accesses then coalesce. */
enum { LONGEST_ALONE = 8 };

WH_INLINE void copy_granule(granule *to, const granule *from, uint64_t n) {
  granule value = {0, 0};
  if (from) value = from[n];
  to[n] = value;
}

/* Any lanes, each with its own blocks. Without `from`, writes zeros. */
WH_INLINE void fill(void *to, const void *from, uint64_t bytes) {
  wh_lanes lanes = wh_active_lanes();
  uint64_t granules = wh_whole_granules(bytes) / WH_GRANULE;
  wh_lanes long_ones = wh_ballot(lanes, granules > LONGEST_ALONE);
  if (granules <= LONGEST_ALONE) {
    for (uint32_t n = 0; n < granules; n++) copy_granule((granule *)to, (const granule *)from, n);
  }
  if (!long_ones) return;
  wh_sync(lanes);
  for (; long_ones; long_ones &= long_ones - 1) {
    uint32_t lane = wh_first_lane(long_ones);
    char *target = wh_the_heap.blocks + wh_shuffle64(lanes, wh_offset_of(to), lane);
    uint64_t source_offset = wh_shuffle64(lanes, wh_offset_of(from), lane);
    const char *source = source_offset < wh_the_heap.block_bytes ? wh_the_heap.blocks + source_offset : NULL;
    uint64_t count = wh_shuffle64(lanes, granules, lane);
    for (uint64_t n = wh_rank(lanes); n < count; n += wh_count_lanes(lanes)) {
      copy_granule((granule *)target, (const granule *)source, n);
    }
  }
  wh_sync(lanes);
}

WH_EXPORT void *wh_aligned_alloc(size_t alignment, size_t size) {
  return wh_safe_malloc_aligned(size, alignment, "aligned_alloc");
}

WH_EXPORT void *wh_calloc(size_t count, size_t size) {
  bool overflows = (count | size) >> 32 && size && count > SIZE_MAX / size;
  void *block = SafeMalloc(overflows ? SIZE_MAX : count * size, "calloc");
  fill(block, NULL, block ? count * size : 0);
  return block;
}

WH_EXPORT void *wh_realloc(void *p, size_t size) {
  size_t capacity = p ? wh_block_capacity(p) : 0;
  if (p && !capacity) {
    wh_record_bad_free(p, "realloc");
    return NULL;
  }
  if (p && size <= capacity) return p;
  void *moved = SafeMalloc(size, "realloc");
  fill(moved, p, moved ? capacity : 0);
  if (moved) SafeFree(p, "realloc");
  return moved;
}
