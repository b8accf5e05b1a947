/* Blocks of up to a page. The fast paths are inline; every way off them is a call. */
#ifndef WH_HEAP_SMALL_H
#define WH_HEAP_SMALL_H

#include "heap/cursor.h"
#include "heap/room.h"

/* Collective. The rest of wh_small_take, for lanes that entered `page` together and got no granules from its top. */
WH_FUNCTION void *wh_small_take_slowly(wh_lanes lanes, uint32_t page, uint64_t state, uint32_t claimed, uint32_t before,
                                       wh_request request);

/* Collective. Looks everywhere, starting near `page`. Lanes without a request help, and get NULL. */
WH_FUNCTION void *wh_small_search(wh_lanes lanes, uint32_t page, wh_request request);

enum { WH_STRETCH_SHIFT = 10 };

/* A block goes to the page that its position on the cursor falls in, so the last one could overflow the page.
 * Stretching sizes by at least page / (page - largest) leaves room for it. */
WH_INLINE uint32_t wh_stretch(uint32_t largest) {
  largest = wh_lesser(largest, WH_PAGE_GRANULES / 2);
  return (1 << WH_STRETCH_SHIFT) + largest + (largest * largest >> 9) + 1;
}

/* Any lanes, each with its own request of at most a page with padding. Two round trips for the warp: one to its
 * cursor, one to the pages. */
WH_INLINE void *wh_small_take(wh_request request) {
  wh_lanes lanes = wh_active_lanes();
  uint32_t home = wh_spread();
  uint32_t size = wh_padded(request);
  uint32_t before = wh_rank(lanes) * size;
  uint32_t stretch = size & (size - 1) ? wh_stretch(size) : 1 << WH_STRETCH_SHIFT;
  if (wh_any(lanes, size != wh_from_leader(lanes, size))) {
    before = wh_running_sum(lanes, size) - size;
    stretch = wh_stretch(wh_greatest(lanes, size));
  } else if (!(lanes & (lanes - 1))) {
    stretch = wh_stretch(WH_PAGE_GRANULES / 4); /* one size says nothing about the next warp's */
  }

  uint32_t advance = ((before + size) * stretch + (1 << WH_STRETCH_SHIFT) - 1) >> WH_STRETCH_SHIFT;
  uint64_t cursor = wh_from_leader64(lanes, wh_leads(lanes) ? wh_fetch_add(wh_cursor_of(home), advance) : 0);
  advance = wh_from_leader(lanes, advance);
  home = wh_from_leader(lanes, home);
  uint32_t position = (uint32_t)cursor + (before * stretch >> WH_STRETCH_SHIFT);
  uint32_t page = wh_page_in_column(home + (uint32_t)(cursor >> 32), position);

  wh_lanes sharers = wh_match(lanes, position / WH_PAGE_GRANULES);
  before -= wh_shuffle(sharers, before, wh_first_lane(sharers));
  uint64_t state = wh_leads(sharers) ? wh_page_enter(page, before + size) : 0;
  wh_sync(sharers); /* passes on what the leader acquired */
  uint32_t claimed = wh_from_leader(sharers, before + size);
  state = wh_from_leader64(sharers, state);

  void *block;
  if (WH_RARELY(((uint32_t)state & (WH_OWNED | WH_TOP_MASK)) - WH_OWNED > WH_PAGE_GRANULES - claimed ||
                claimed > WH_PAGE_GRANULES)) {
    block = wh_small_take_slowly(sharers, page, state, claimed, before, request);
  } else {
    uint32_t start = wh_top(state) + before;
    start += wh_padding(request, start);
    wh_mark_block(page, start, wh_granules(request));
    if (wh_most_padding(request)) wh_page_release(page, wh_most_padding(request));
    block = wh_address(page, start);
  }
  if (WH_RARELY(wh_review_is_due((uint32_t)cursor, (uint32_t)cursor + advance))) {
    wh_cursor_review(lanes, home, cursor + advance);
  }
  return block;
}

/* Any lanes, each with a granule-aligned offset into the heap. Frees the small block there and returns its granules;
 * where none starts it changes nothing and returns zero. Either way the lanes' earlier accesses are released. */
WH_INLINE uint32_t wh_small_give(uint64_t offset) {
  wh_lanes lanes = wh_active_lanes();
  uint32_t page = wh_page_of(offset);
  uint32_t start = 1U << wh_index_in_word(wh_granule_of(offset));
  bool with_leader = page == wh_from_leader(lanes, page);
  wh_sync(lanes); /* so that the leader's fence covers the lanes that it acts for */
  wh_fence();
  uint32_t granules = wh_block_granules(wh_fetch_and(wh_marks_at(page, wh_granule_of(offset)), ~(uint64_t)start), start);

  uint32_t together = wh_sum(lanes, with_leader ? granules : 0);
  uint32_t released = wh_leads(lanes) ? together : with_leader ? 0 : granules;
  if (released) wh_page_release(page, released);
  return granules;
}

#endif
