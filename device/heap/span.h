/* Large blocks, each in a span of whole pages. Spans fill the heap from the top. */
#ifndef WH_HEAP_SPAN_H
#define WH_HEAP_SPAN_H

#include "heap/heap.h"

/* Any lanes. `bytes` is not zero and at most block_bytes; `alignment` is a power of two, in pages. */
WH_FUNCTION void *wh_span_take(uint64_t bytes, uint32_t alignment);

/* Any lanes, after a fence that releases their accesses. Frees the span that starts at `page` and returns the bytes
 * that were requested for it; where none starts it changes nothing and returns zero. */
WH_FUNCTION uint64_t wh_span_give(uint32_t page);

/* Collective, for one request that all lanes name. Looks everywhere, first below page `from`, and returns the first
 * page of the span that it claimed, or WH_NOWHERE. */
WH_FUNCTION uint32_t wh_span_search(wh_lanes lanes, uint32_t from, uint32_t count, uint32_t alignment);

/* The last page at or below `page` whose address is aligned. Wraps if there is none. */
WH_INLINE uint32_t wh_align_page_down(uint32_t page, uint32_t alignment) {
  return page - (((uint32_t)((uintptr_t)wh_the_heap.blocks >> WH_PAGE_SHIFT) + page) & (alignment - 1));
}

#endif
