#include "heap/owners.h"

#include "heap/room.h"

/* Atomics in flight at once, so that a span of a few groups takes one round trip. */
enum { BATCH = 5, EVICTIONS_IN_FLIGHT = 8 };

/* The pages of a run from one of its groups on. */
typedef struct extent {
  uint32_t group, last_group;
  uint32_t head, tail; /* the bits in those two that are not outside */
} extent;

WH_INLINE extent extent_of(uint32_t first, uint32_t count) {
  uint32_t last = first + count - 1;
  extent pages = {first >> WH_GROUP_SHIFT, last >> WH_GROUP_SHIFT, 0U - wh_page_bit(first), 2 * wh_page_bit(last) - 1};
  return pages;
}

/* Returns whether any pages are left. */
WH_INLINE bool skip_groups(extent *pages, uint32_t groups) {
  pages->head = ~0U;
  pages->group += groups;
  return pages->group <= pages->last_group;
}

/* A batch has no branches: past the last group, it changes no bits of that one. */
WH_INLINE uint32_t bits_in(const extent *pages, uint32_t n) {
  uint32_t more = pages->last_group - pages->group;
  return (n < more ? ~0U : n == more ? pages->tail : 0) & (n ? ~0U : pages->head);
}
WH_INLINE uint64_t *owners_in(const extent *pages, uint32_t n) {
  return wh_owners_of(wh_lesser(pages->group + n, pages->last_group));
}

/* Returns whether a search waits for any of the pages. */
WH_INLINE bool release_batch(const extent *pages, const uint32_t bits[BATCH]) {
  uint32_t found[BATCH];
  WH_UNROLL
  for (uint32_t n = 0; n < BATCH; n++) found[n] = (uint32_t)wh_fetch_and(owners_in(pages, n), wh_join(~bits[n], ~0U));
  uint32_t awaited = 0;
  WH_UNROLL
  for (uint32_t n = 0; n < BATCH; n++) awaited |= found[n] & bits[n];
  return awaited != 0;
}

WH_FUNCTION void wh_release_pages(uint32_t first, uint32_t count) {
  extent pages = extent_of(first, count);
  bool awaited = false;
  WH_NO_UNROLL
  do {
    uint32_t bits[BATCH];
    WH_UNROLL
    for (uint32_t n = 0; n < BATCH; n++) bits[n] = bits_in(&pages, n);
    awaited |= release_batch(&pages, bits);
  } while (skip_groups(&pages, BATCH));
  if (WH_RARELY(awaited)) wh_room_grew(first, first + count - 1);
}

/* Returns whether all were empty. An empty page's state becomes zero, which is not WH_OWNED. */
WH_INLINE bool disown(uint32_t group, uint32_t tenants) {
  uint32_t used = 0;
  WH_NO_UNROLL
  for (uint32_t first = group * WH_GROUP_PAGES; tenants && !used; first += EVICTIONS_IN_FLIGHT) {
    uint32_t found[EVICTIONS_IN_FLIGHT];
    WH_UNROLL
    for (uint32_t n = 0; n < EVICTIONS_IN_FLIGHT; n++)
      found[n] = tenants >> n & 1 ? wh_high_half(wh_fetch_min_signed(&wh_page_at(first)[n].state, 0)) : 0;
    WH_UNROLL
    for (uint32_t n = 0; n < EVICTIONS_IN_FLIGHT; n++) used |= found[n];
    tenants >>= EVICTIONS_IN_FLIGHT;
  }
  return !used;
}

/* The span's bits are set, so no page can be adopted anew. Fails if one still holds small blocks or a visitor. */
WH_PRIVATE WH_OUT_OF_LINE bool evict(uint32_t first, uint32_t count) {
  extent pages = extent_of(first, count);
  bool evicted;
  WH_NO_UNROLL
  do {
    uint32_t tenants = (uint32_t)wh_load(wh_owners_of(pages.group)) & bits_in(&pages, 0);
    evicted = disown(pages.group, tenants);
    if (evicted && tenants) wh_fetch_and(wh_owners_of(pages.group), ~(uint64_t)tenants);
  } while (evicted && skip_groups(&pages, 1));
  wh_room_grew(first, first + count - 1); /* the bits just cleared may also have meant that a search waits */
  return evicted;
}

WH_FUNCTION WH_OUT_OF_LINE bool wh_claim_pages(uint32_t first, uint32_t count) {
  extent pages = extent_of(first, count);
  uint32_t tenants = 0;
  WH_NO_UNROLL
  do {
    uint64_t found[BATCH];
    WH_UNROLL
    for (uint32_t n = 0; n < BATCH; n++) found[n] = wh_fetch_or(owners_in(&pages, n), wh_join(bits_in(&pages, n), 0));
    uint32_t won[BATCH];
    uint32_t lost = 0;
    WH_UNROLL
    for (uint32_t n = 0; n < BATCH; n++) {
      won[n] = bits_in(&pages, n) & ~wh_span_pages(found[n]);
      lost |= bits_in(&pages, n) & wh_span_pages(found[n]);
      tenants |= bits_in(&pages, n) & (uint32_t)found[n];
    }
    if (WH_RARELY(lost)) {
      if (release_batch(&pages, won)) wh_room_grew(first, first + count - 1);
      if (pages.group * WH_GROUP_PAGES > first) wh_release_pages(first, pages.group * WH_GROUP_PAGES - first);
      return false;
    }
  } while (skip_groups(&pages, BATCH));
  wh_fence();
  if (!tenants || evict(first, count)) return true;
  wh_release_pages(first, count);
  return false;
}
