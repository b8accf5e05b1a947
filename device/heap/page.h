/* Visiting a page for small blocks. layout.h has the rules of its state. */
#ifndef WH_HEAP_PAGE_H
#define WH_HEAP_PAGE_H

#include "heap/marks.h"

/* One lane's wish. It is a plain word so that it travels in a register: zero when the lane wants nothing. */
typedef uint32_t wh_request;
WH_INLINE wh_request wh_make_request(uint32_t granules, uint32_t alignment) { return (alignment - 1) << 16 | granules; }
WH_INLINE uint32_t wh_granules(wh_request request) { return request & 0xffff; }
WH_INLINE uint32_t wh_most_padding(wh_request request) { return request >> 16; }
WH_INLINE uint32_t wh_padding(wh_request request, uint32_t start) { return (0U - start) & wh_most_padding(request); }
WH_INLINE uint32_t wh_padded(wh_request request) { return wh_granules(request) + wh_most_padding(request); }

WH_INLINE uint64_t wh_claim_of(uint32_t granules) { return granules - ((uint64_t)granules << 32); }
WH_INLINE uint64_t wh_release_of(uint32_t granules) { return (uint64_t)granules << 32; }

/* Adds a claim to a page and returns the state before it. It acquires every free that the state counts. */
WH_INLINE uint64_t wh_page_enter(uint32_t page, uint32_t granules) {
  uint64_t *state = &wh_page_at(page)->state;
  wh_fetch_min_signed(state, WH_OWNED);
  return wh_fetch_add_acquire(state, wh_claim_of(granules));
}

/* Makes a page the small blocks' own, unless a span covers it. The caller's claim on the page keeps spans from
 * evicting it meanwhile. It acquires the free of any span that was here. */
WH_INLINE bool wh_page_adopt(uint32_t page) {
  uint32_t bit = wh_page_bit(page);
  if (wh_span_pages(wh_fetch_or_acquire(wh_owners_of(page >> WH_GROUP_SHIFT), bit)) & bit) return false;
  wh_fetch_or(&wh_page_at(page)->state, WH_OWNED);
  return true;
}

/* What a lane gets from a visit: the granule where its block starts, or one of these. */
enum { WH_NO_ROOM = WH_PAGE_GRANULES, WH_BUSY };

/* Collective. The lanes have entered `page` with a claim of `claimed` granules and found `state`; `before` is this
 * lane's offset in the claim. Does whatever that state calls for, and leaves the page. WH_BUSY is the same for all. */
WH_FUNCTION uint32_t wh_page_finish(wh_lanes lanes, uint32_t page, uint64_t state, uint32_t claimed, uint32_t before,
                                    wh_request request);

/* Collective. Enters and finishes. At least one lane has a request. */
WH_FUNCTION uint32_t wh_page_visit(wh_lanes lanes, uint32_t page, wh_request request);

#endif
