/* The bodies of SafeMalloc and SafeFree. Every allocation and free goes through them; they are inline so that
 * malloc and free cost one call, not two. */
#ifndef WH_SAFE_SAFE_H
#define WH_SAFE_SAFE_H

#include "heap/small.h"
#include "safe/record.h"

/* Any lanes. Requests that the fast path does not take: large ones, and all in a heap with no pages. */
WH_FUNCTION void *wh_malloc_large(size_t size, size_t alignment, const char *label);

/* Any lanes, with what wh_small_take returned, if it is NULL or must be counted. */
WH_FUNCTION void *wh_malloc_epilogue(void *block, uint32_t size, const char *label);

/* Any lanes. `block` is inside the heap, and wh_small_give returned `granules` for it. */
WH_FUNCTION void wh_free_epilogue(void *block, uint32_t granules, const char *label);

WH_INLINE uint32_t wh_granules_for(uint32_t size) { return wh_greater((size + WH_GRANULE - 1) / WH_GRANULE, 1); }

/* `alignment` is a power of two, from WH_GRANULE up. */
WH_INLINE void *wh_safe_malloc(size_t size, size_t alignment, const char *label) {
  if (WH_RARELY(size >= wh_the_heap.small_limit || alignment >= WH_PAGE)) return wh_malloc_large(size, alignment, label);
  void *block = wh_small_take(wh_make_request(wh_granules_for((uint32_t)size), (uint32_t)alignment / WH_GRANULE));
  return WH_RARELY(!block || wh_the_heap.counting) ? wh_malloc_epilogue(block, (uint32_t)size, label) : block;
}

WH_INLINE void wh_safe_free(void *block, const char *label) {
  uint64_t offset = wh_offset_of(block);
  if (WH_RARELY(offset >= wh_the_heap.block_bytes || offset % WH_GRANULE)) {
    if (block) wh_record_bad_free(block, label);
    return;
  }
  uint32_t granules = wh_small_give(offset);
  if (WH_RARELY(!granules || wh_the_heap.counting)) wh_free_epilogue(block, granules, label);
}

/* Any lanes. SafeMalloc with an alignment, which it checks. */
WH_FUNCTION void *wh_safe_malloc_aligned(size_t size, size_t alignment, const char *label);

/* The bytes that the live block at `block` can hold, or zero if none starts there. */
WH_FUNCTION size_t wh_block_capacity(const void *block);

#endif
