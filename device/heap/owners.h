/* Claiming and releasing runs of pages. Free pages are bits in the groups' words, so neighbours merge by themselves. */
#ifndef WH_HEAP_OWNERS_H
#define WH_HEAP_OWNERS_H

#include "heap/heap.h"

/* The bits of a group that lie below page `end`. */
WH_INLINE uint32_t wh_pages_below(uint32_t group, uint32_t end) {
  uint32_t base = group * WH_GROUP_PAGES;
  return (uint32_t)((uint64_t)1 << wh_lesser(wh_greater(end, base) - base, WH_GROUP_PAGES)) - 1;
}

/* Any lane, while wh_control.span_claims counts it. Takes all the pages or none, evicting empty pages of small
 * blocks, and acquires the frees of whatever was there. */
WH_FUNCTION bool wh_claim_pages(uint32_t first, uint32_t count);

/* Any lane, after a fence that releases its accesses to the pages. */
WH_FUNCTION void wh_release_pages(uint32_t first, uint32_t count);

#endif
