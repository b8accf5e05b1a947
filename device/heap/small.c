#include "heap/small.h"

/* Pages tried blindly before a search. A try is two round trips, and in a half-empty heap nearly always serves. */
enum { BLIND_TRIES = 4 };

/* Collective. Moves the cursor a whole page, so that no other warp is sent to the same one. */
WH_INLINE uint32_t next_page(wh_lanes lanes) {
  uint32_t home = wh_from_leader(lanes, wh_spread());
  uint64_t cursor = wh_leads(lanes) ? wh_fetch_add(wh_cursor_of(home), WH_PAGE_GRANULES) + WH_PAGE_GRANULES : 0;
  cursor = wh_from_leader64(lanes, cursor);
  if (wh_review_is_due((uint32_t)cursor - WH_PAGE_GRANULES, (uint32_t)cursor)) wh_cursor_review(lanes, home, cursor);
  return wh_page_in_column(home + (uint32_t)(cursor >> 32), (uint32_t)cursor - 1);
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_small_take_slowly(wh_lanes lanes, uint32_t page, uint64_t state, uint32_t claimed,
                                                      uint32_t before, wh_request request) {
  void *block = NULL;
  uint32_t start = wh_page_finish(lanes, page, state, claimed, before, request);
  WH_NO_UNROLL
  for (uint32_t tries = 0;;) {
    bool served = start < WH_NO_ROOM;
    if (served) {
      block = wh_address(page, start);
      request = 0;
    }
    if (!wh_any(lanes, request != 0)) return block;
    if (!wh_any(lanes, served) && ++tries > BLIND_TRIES) break;
    page = next_page(lanes);
    start = wh_page_visit(lanes, page, request);
  }
  void *found = wh_small_search(lanes, page, request);
  return request ? found : block;
}
