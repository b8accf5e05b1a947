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

WH_INLINE uint32_t sweeping_position(uint32_t share) { return WH_SWEEPING | share << WH_RING_SHIFT; }

/* The lap number makes the first of several concurrent moves the only one. A `share` of zero means to bump. */
WH_INLINE void move(uint32_t home, uint64_t cursor, uint32_t hops, uint32_t row, uint32_t share) {
  uint32_t lap = (wh_high_half(cursor) >> WH_LAP_SHIFT) + 1;
  uint32_t high = lap << WH_LAP_SHIFT | row << WH_TICKET_SHIFT | (hops & wh_the_heap.column_mask);
  uint64_t moved = wh_join(high, share ? sweeping_position(share) : row * WH_PAGE_GRANULES);
  if (moved > cursor) {
    wh_fetch_max(wh_cursor_of(home), moved);
  } else {
    wh_store(wh_cursor_of(home), moved); /* the lap number wrapped */
  }
}

WH_INLINE uint64_t state_at(uint32_t column, uint32_t row) {
  return wh_load(&wh_page_at(wh_page_in_column(column, wh_wrap(row, wh_the_heap.rows)))->state);
}

/* When few warps allocate, their columns would reach through the whole heap and leave no room for a span. They hop
 * to the next column instead, if nobody has come half as far there. */
WH_INLINE bool next_is_idle(uint32_t column, uint32_t row, uint64_t next_cursor) {
  return row >= 2 * WH_FIRST_REVIEW_ROW && (uint32_t)next_cursor < row * (WH_PAGE_GRANULES / 8) &&
         !(wh_high_half(next_cursor) >> WH_LAP_SHIFT) && !wh_top(state_at(column + 1, row / 2));
}

/* The share of a column that is left when live spans have their pages, and a quarter more for their holes. */
WH_INLINE uint32_t share_left_by(uint64_t span_cursor) {
  uint32_t span_pages = wh_lesser((uint32_t)span_cursor, wh_the_heap.page_count);
  uint32_t theirs = wh_rough_quotient(span_pages * (WH_WHOLE_RING * 5 / 4 / 4), wh_the_heap.page_count) * 4;
  return WH_WHOLE_RING - wh_lesser(theirs, WH_WHOLE_RING - 4);
}

/* What a few pages say about a column. */
typedef struct outlook {
  uint32_t freed_behind, empty_behind, taken_ahead;
  uint32_t first_roomy_row;
} outlook;

WH_INLINE outlook look_around(wh_lanes lanes, uint32_t column, uint32_t row, bool sweeping) {
  uint32_t counts = 0;
  uint32_t first_roomy = row;
  WH_NO_UNROLL
  for (uint32_t n = wh_rank(lanes); n < SAMPLES_BEHIND + SAMPLES_AHEAD; n += wh_count_lanes(lanes)) {
    bool behind = n < SAMPLES_BEHIND;
    uint32_t sampled = behind ? row * n / SAMPLES_BEHIND : row + (n - SAMPLES_BEHIND) * 2 + 1;
    uint64_t state = state_at(column, sampled);
    /* Granules that were handed out and came back. A burst that is still filling the page has none. */
    uint32_t freed = state & WH_OWNED && wh_top(state) <= WH_PAGE_GRANULES ? wh_top(state) - wh_used(state) : 0;
    if (!behind) {
      counts += wh_used(state) && (sweeping || freed) ? TAKEN_AHEAD : 0;
    } else if (freed) {
      counts += wh_used(state) ? freed : WH_PAGE_GRANULES + EMPTY_BEHIND;
      if (!wh_used(state) || freed >= WH_PAGE_GRANULES / 2) first_roomy = wh_lesser(first_roomy, sampled);
    }
  }
  counts = wh_sum(lanes, counts);
  outlook seen = {counts % EMPTY_BEHIND, counts % TAKEN_AHEAD / EMPTY_BEHIND, counts / TAKEN_AHEAD,
                  wh_least(lanes, first_roomy)};
  return seen;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_cursor_review(wh_lanes lanes, uint32_t home, uint64_t cursor) {
  uint32_t position = (uint32_t)cursor;
  uint32_t hops = wh_high_half(cursor);
  uint32_t column = wh_column(home, cursor);
  bool sweeping = wh_cursor_sweeps(position);
  uint32_t row = sweeping ? wh_wrap(wh_ticket(cursor), wh_ring(position)) : position / WH_PAGE_GRANULES;
  uint64_t next_cursor = wh_load(wh_cursor_of(column + 1));
  uint64_t span_cursor = wh_load(&wh_the_heap.control->span_cursor.value);
  outlook seen = look_around(lanes, column, row, sweeping);
  if (!wh_leads(lanes)) return;

  /* Only a sweeping cursor keeps to its ring, so none bumps far while spans need the room. */
  uint32_t share = share_left_by(span_cursor);
  /* Live spans dip whenever many are being replaced, so a share grows slowly. */
  if (position >= WH_SWEEPING) share = wh_lesser(share, ((position - WH_SWEEPING) >> WH_RING_SHIFT) + 1);
  bool crowded = share < WH_WHOLE_RING && row + row / 2 >= wh_ring(sweeping_position(share));
  if (seen.freed_behind >= SAMPLES_BEHIND * FREED_ENOUGH && row >= WH_FIRST_REVIEW_ROW) {
    move(home, cursor, hops, seen.first_roomy_row, seen.empty_behind >= SAMPLES_BEHIND / 2 && !crowded ? 0 : share);
  } else if (sweeping && !seen.taken_ahead && !crowded) {
    move(home, cursor, hops, row, 0);
  } else if (sweeping) {
    /* Its share has changed, or its steps have piled up. */
    if (position - sweeping_position(share) >= 1U << (WH_RING_SHIFT - 1)) move(home, cursor, hops, row, share);
  } else if (crowded || seen.taken_ahead > SAMPLES_AHEAD / 2) {
    move(home, cursor, hops, row, share);
  } else if (next_is_idle(column, row, next_cursor)) {
    move(home, cursor, hops + 1, row / 2 - WH_FIRST_REVIEW_ROW, 0);
  }
}

WH_FUNCTION WH_OUT_OF_LINE void wh_cursor_drained(uint32_t page) {
  uint32_t row = wh_greater(page >> wh_the_heap.column_shift, SAMPLES_AHEAD);
  uint64_t cursor = wh_load(wh_cursor_of(page));
  uint32_t used = 0;
  WH_UNROLL
  for (uint32_t n = 0; n < SAMPLES_AHEAD; n++) used += wh_used(state_at(page, row * n / 2));
  if (used < WH_PAGE_GRANULES / 4 && wh_cursor_sweeps((uint32_t)cursor)) move(page, cursor, 0, 0, 0);
}
