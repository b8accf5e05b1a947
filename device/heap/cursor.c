#include "heap/cursor.h"

enum {
  SAMPLES_BEHIND = 8,
  SAMPLES_AHEAD = 4,
  /* Going back when over half lies freed keeps the footprint near twice the live bytes, with holes that are easy
   * to find. */
  FREED_ENOUGH = WH_PAGE_GRANULES * 9 / 16,
  /* One sum adds up three counts. */
  EMPTY_BEHIND = 1 << 14,
  TAKEN_AHEAD = 1 << 18,
};

/* The lap number makes the first of several concurrent moves the only one. */
WH_INLINE void move(uint32_t home, uint64_t cursor, uint32_t hops, uint32_t row, bool sweep) {
  uint32_t lap = (wh_high_half(cursor) >> WH_LAP_SHIFT) + 1;
  uint32_t high = lap << WH_LAP_SHIFT | row << WH_TICKET_SHIFT | (hops & wh_the_heap.column_mask);
  uint64_t moved = wh_join(high, sweep ? WH_SWEEPING : row * WH_PAGE_GRANULES);
  if (moved > cursor) {
    wh_fetch_max(wh_cursor_of(home), moved);
  } else {
    wh_store(wh_cursor_of(home), moved); /* the lap number wrapped */
  }
}

WH_INLINE uint64_t state_at(uint32_t column, uint32_t row) {
  return wh_load(&wh_page_at(wh_page_in_column(column, wh_row_of_ticket(row)))->state);
}

/* When few warps allocate, their columns would reach through the whole heap and leave no room for a span. They hop
 * to the next column instead, if nobody has come half as far there. */
WH_INLINE bool next_is_idle(uint32_t column, uint32_t row, uint64_t next_cursor) {
  return row >= 2 * WH_FIRST_REVIEW_ROW && (uint32_t)next_cursor < row * (WH_PAGE_GRANULES / 8) &&
         !(wh_high_half(next_cursor) >> WH_LAP_SHIFT) && !wh_top(state_at(column + 1, row / 2));
}

WH_FUNCTION WH_OUT_OF_LINE void wh_cursor_review(wh_lanes lanes, uint32_t home, uint64_t cursor) {
  home = wh_from_leader(lanes, home);
  cursor = wh_from_leader64(lanes, cursor);
  uint32_t column = wh_column(home, cursor);
  bool sweeping = wh_cursor_sweeps((uint32_t)cursor);
  uint32_t row = sweeping ? wh_row_of_ticket(wh_ticket(cursor)) : (uint32_t)cursor / WH_PAGE_GRANULES;
  uint64_t next_cursor = wh_load(wh_cursor_of(column + 1));

  uint32_t counts = 0;
  uint32_t first_roomy = row;
  WH_NO_UNROLL
  for (uint32_t n = wh_rank(lanes); n < SAMPLES_BEHIND + SAMPLES_AHEAD; n += wh_count_lanes(lanes)) {
    bool behind = n < SAMPLES_BEHIND;
    uint32_t sampled = behind ? row * n / SAMPLES_BEHIND : row + (n - SAMPLES_BEHIND) * 2 + 1;
    uint64_t state = state_at(column, sampled);
    uint32_t top = wh_top(state);
    /* Granules that were handed out and came back. A burst that is still filling the page has none. */
    uint32_t freed = state & WH_OWNED && top <= WH_PAGE_GRANULES ? top - wh_used(state) : 0;
    if (!behind) {
      counts += wh_used(state) && (sweeping || freed) ? TAKEN_AHEAD : 0;
    } else if (freed) {
      counts += wh_used(state) ? freed : WH_PAGE_GRANULES + EMPTY_BEHIND;
      if (!wh_used(state) || freed >= WH_PAGE_GRANULES / 2) first_roomy = wh_lesser(first_roomy, sampled);
    }
  }
  counts = wh_sum(lanes, counts);
  first_roomy = wh_least(lanes, first_roomy);
  if (!wh_leads(lanes)) return;

  uint32_t hops = wh_high_half(cursor);
  uint32_t taken_ahead = counts / TAKEN_AHEAD;
  if (counts % EMPTY_BEHIND >= SAMPLES_BEHIND * FREED_ENOUGH && row >= WH_FIRST_REVIEW_ROW) {
    move(home, cursor, hops, first_roomy, counts % TAKEN_AHEAD / EMPTY_BEHIND < SAMPLES_BEHIND / 2);
  } else if (sweeping ? !taken_ahead : taken_ahead > SAMPLES_AHEAD / 2) {
    move(home, cursor, hops, row, !sweeping);
  } else if (!sweeping && next_is_idle(column, row, next_cursor)) {
    move(home, cursor, hops + 1, row / 2 - WH_FIRST_REVIEW_ROW, false);
  } else if (sweeping && (uint32_t)cursor - WH_SWEEPING > WH_SWEEPING / 2) {
    /* It ran off its column, or its position would overflow. */
    move(home, cursor, hops, row, true);
  }
}
