/* Allocations that come with contents: zeros, or another block's. */
#include <warpheap/warpheap.h>

#include "safe/safe.h"

/* A block longer than this is shared among the warp's lanes, whose accesses then coalesce. */
enum { LONGEST_ALONE = 8 };

enum { IN_FLIGHT = 3 };

/* Writes every `step`th granule from `first` up to `end`. Without `from`, they are zeros. */
WH_INLINE void copy_granules(wh_granule_data *to, const wh_granule_data *from, uint64_t first, uint64_t end,
                             uint32_t step) {
  const wh_granule_data zeros = {0, 0};
  WH_NO_UNROLL
  for (; from && first + (uint64_t)(IN_FLIGHT - 1) * step < end; first += (uint64_t)IN_FLIGHT * step) {
    wh_granule_data values[IN_FLIGHT];
    WH_UNROLL
    for (uint64_t n = 0; n < IN_FLIGHT; n++) values[n] = wh_read_granule(&from[first + n * step]);
    WH_UNROLL
    for (uint64_t n = 0; n < IN_FLIGHT; n++) wh_write_granule(&to[first + n * step], values[n]);
  }
  for (; first < end; first += step) wh_write_granule(&to[first], from ? wh_read_granule(&from[first]) : zeros);
}

/* Any lanes, each with its own blocks. Without `from`, writes zeros. */
WH_INLINE void fill(void *to, const void *from, uint64_t bytes) {
  wh_lanes lanes = wh_active_lanes();
  uint64_t granules = wh_whole_granules(bytes) / WH_GRANULE;
  wh_lanes long_ones = wh_ballot(lanes, granules > LONGEST_ALONE);
  if (granules <= LONGEST_ALONE) copy_granules((wh_granule_data *)to, (const wh_granule_data *)from, 0, granules, 1);
  if (!long_ones) return;
  wh_sync(lanes);
  for (; long_ones; long_ones &= long_ones - 1) {
    uint32_t lane = wh_first_lane(long_ones);
    void *target = wh_shuffle_pointer(lanes, to, lane);
    const void *source = wh_shuffle_pointer(lanes, from, lane);
    copy_granules((wh_granule_data *)target, (const wh_granule_data *)source, wh_rank(lanes),
                  wh_shuffle64(lanes, granules, lane), wh_count_lanes(lanes));
  }
  wh_sync(lanes);
}

WH_FUNCTION void *wh_allocate_zeros(size_t count, size_t size, size_t alignment, const char *label) {
  bool overflows = (count | size) >> 32 && size && count > SIZE_MAX / size;
  void *block = wh_safe_malloc_aligned(overflows ? SIZE_MAX : count * size, alignment, label);
  fill(block, NULL, block ? count * size : 0);
  return block;
}

WH_FUNCTION void *wh_reallocate(void *block, size_t size, size_t alignment, const char *label) {
  size_t capacity = block ? wh_block_capacity(block) : 0;
  if (block && !capacity) {
    wh_record_bad_free(block, label);
    return NULL;
  }
  if (block && size <= capacity && !((uintptr_t)block & (alignment - 1))) return block;
  void *moved = wh_safe_malloc_aligned(size, alignment, label);
  fill(moved, block, !moved ? 0 : size < capacity ? size : capacity);
  if (moved) SafeFree(block, label);
  return moved;
}
