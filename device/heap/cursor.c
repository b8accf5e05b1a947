#include "heap/cursor.h"

enum {
  SAMPLES = 8,
  LAP_SHIFT = 40,
  /* Going back when two thirds lie freed bounds the footprint near three times the live bytes, with holes that are
   * easy to find. */
  FREED_ENOUGH = WH_PAGE_GRANULES * 2 / 3,
  LONGEST_LAP = 4, /* times round a column, which keeps positions within 32 bits */
};

/* The lap number makes the first of several concurrent moves the only one. */
WH_INLINE void move(uint32_t home, uint64_t cursor, uint32_t hops, uint32_t row) {
  uint64_t lap = (cursor >> LAP_SHIFT) + 1;
  uint64_t moved = lap << LAP_SHIFT | (uint64_t)(hops & wh_the_heap.column_mask) << 32 | row * WH_PAGE_GRANULES;
  if (moved > cursor) {
    wh_fetch_max(wh_cursor_of(home), moved);
  } else {
    wh_store(wh_cursor_of(home), moved); /* the lap number wrapped */
  }
}

WH_INLINE uint64_t state_at(uint32_t column, uint32_t row) {
  return wh_load(&wh_page_at(wh_page_in_column(column, row * WH_PAGE_GRANULES))->state);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_cursor_review(wh_lanes lanes, uint32_t home, uint64_t cursor) {
  uint32_t hops = (uint32_t)(cursor >> 32);
  uint32_t column = home + hops;
  uint32_t row = (uint32_t)cursor / WH_PAGE_GRANULES;
  uint32_t depth = wh_lesser(row, wh_the_heap.rows);

  /* When few warps allocate, their columns would reach through the whole heap and leave no room for a span. They hop
   * to the next column instead, if nobody has come half as far there. */
  bool next_is_idle = false;
  if (wh_leads(lanes) && depth >= 2 * WH_FIRST_REVIEW_ROW) {
    uint64_t next_cursor = wh_load(wh_cursor_of(column + 1));
    uint64_t next_state = state_at(column + 1, depth / 2);
    next_is_idle = !wh_top(next_state) && (uint32_t)next_cursor / WH_PAGE_GRANULES < depth / 8 && !(next_cursor >> 32);
  }

  uint32_t freed = 0;
  uint32_t first_roomy = depth;
  WH_NO_UNROLL
  for (uint32_t n = wh_rank(lanes); n < SAMPLES; n += wh_count_lanes(lanes)) {
    uint32_t sampled = depth * n / SAMPLES;
    uint64_t state = state_at(column, sampled);
    /* Granules that were handed out and came back. A burst that is still filling the page has none. */
    uint32_t returned = state & WH_OWNED ? wh_top(state) - wh_used(state) : 0;
    if (returned && !wh_used(state)) returned = WH_PAGE_GRANULES;
    freed += returned;
    if (returned >= WH_PAGE_GRANULES / 2) first_roomy = wh_lesser(first_roomy, sampled);
  }
  freed = wh_sum(lanes, freed);
  first_roomy = wh_least(lanes, first_roomy);

  if (!wh_leads(lanes)) return;
  if (freed >= SAMPLES * FREED_ENOUGH) {
    move(home, cursor, hops, first_roomy);
  } else if (next_is_idle) {
    move(home, cursor, hops + 1, depth / 2 - WH_FIRST_REVIEW_ROW);
  } else if (row >= LONGEST_LAP * wh_the_heap.rows) {
    move(home, cursor, 0, 0);
  }
}
