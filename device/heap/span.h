/* Large blocks, each in a span of whole pages. Spans fill the heap from the top. */
#ifndef WH_HEAP_SPAN_H
#define WH_HEAP_SPAN_H

#include "heap/heap.h"

/* Any lanes. `bytes` is not zero and at most block_bytes; `alignment` is a power of two, in pages. */
WH_FUNCTION void *wh_span_take(uint64_t bytes, uint32_t alignment);

/* Any lanes, after a fence that releases their accesses. Frees the span that starts at `page` and returns the bytes
 * that were requested for it; where none starts it changes nothing and returns zero. */
WH_FUNCTION uint64_t wh_span_give(uint32_t page);

/* Collective, for one run that all lanes name. Returns the first of `count` pages that were free or empty just now,
 * or WH_NOWHERE. Unless `from` is zero, it looks from there down to `floor` before it looks everywhere. If room
 * `is_doubtful`, it sets out to prove that there is none. */
WH_FUNCTION uint32_t wh_span_find(wh_lanes lanes, uint32_t from, uint32_t floor, uint32_t count, bool is_doubtful);

/* Collective. Warps that look for room at once each start to watch a different few groups, which spares the others
 * those. */
WH_FUNCTION void wh_share_watching(wh_lanes lanes);

/* Any lane. As wh_span_find, within one group, for up to 32 pages. */
WH_FUNCTION uint32_t wh_span_glance(uint32_t group, uint32_t count);

#endif
