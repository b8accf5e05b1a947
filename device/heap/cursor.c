#include "heap/cursor.h"

enum {
  SAMPLES_AHEAD = WH_NEXT_CURSOR_SAMPLE - WH_SAMPLES_BEHIND,
  /* Going back when over half lies freed keeps the footprint near twice the live bytes, with holes that are easy
   * to find. */
  FREED_ENOUGH = WH_PAGE_GRANULES * 9 / 16,
  /* One sum adds up all the counts. */
  EMPTY_BEHIND = 1 << 14,
  TAKEN_AHEAD = 1 << 18,
  NEXT_LAGS = 1 << 21,
  SPANS_LIVE = 1 << 22,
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

/* When few warps allocate, their columns would reach through the whole heap and leave no room for a span. They hop
 * to the next column instead, if nobody has come half as far there. */
WH_INLINE bool next_lags(uint32_t row, uint64_t next_cursor) {
  return (row >= 2 * WH_FIRST_REVIEW_ROW) & ((uint32_t)next_cursor < row * (WH_PAGE_GRANULES / 8)) &
         !(wh_high_half(next_cursor) >> WH_LAP_SHIFT);
}

/* The share of a column that is left when live spans have their pages, and a quarter more for their holes. */
WH_INLINE uint32_t share_left_by(uint32_t span_pages) {
  span_pages = wh_lesser(span_pages, wh_the_heap.page_count);
  uint32_t theirs = wh_rough_quotient(span_pages * (WH_WHOLE_RING * 5 / 4 / 4), wh_the_heap.page_count) * 4;
  return WH_WHOLE_RING - wh_lesser(theirs, WH_WHOLE_RING - 4);
}

/* From here, the next burst could run off the column before any review takes effect. So a burst flags a page, whose
 * last free then looks whether the cursor can go back. */
WH_INLINE bool is_far(uint32_t row) { return row > wh_the_heap.rows / 3; }

/* What a lane's samples say about a column. */
typedef struct outlook {
  uint32_t counts; /* granules freed behind, then the counts above */
  uint32_t first_roomy_row;
  uint32_t span_pages;
} outlook;

/* Without branches, which would run one after another. */
WH_INLINE void take_in(outlook *seen, uint32_t row, bool sweeping, uint32_t n, uint64_t sample) {
  uint32_t used = wh_used(sample);
  /* Granules that were handed out and came back. A burst that is still filling the page has none. */
  bool idle = ((uint32_t)sample & (WH_OWNED | WH_TOP_MASK)) - WH_OWNED <= WH_PAGE_GRANULES;
  uint32_t freed = idle ? wh_top(sample) - used : 0;
  if ((freed != 0) & !used) freed = WH_PAGE_GRANULES + EMPTY_BEHIND;
  bool behind = n < WH_SAMPLES_BEHIND;
  bool taken = !behind & (n < WH_NEXT_CURSOR_SAMPLE) & (used != 0) & (sweeping | (freed != 0));
  bool lags = (n == WH_NEXT_CURSOR_SAMPLE) & next_lags(row, sample);
  if (n == WH_SPAN_CURSOR_SAMPLE) seen->span_pages = (uint32_t)sample;
  bool spans = (n == WH_SPAN_CURSOR_SAMPLE) & ((uint32_t)sample != 0);
  seen->counts += behind ? freed : taken ? TAKEN_AHEAD : lags ? NEXT_LAGS : spans ? SPANS_LIVE : 0;
  if (behind & (freed >= WH_PAGE_GRANULES / 2))
    seen->first_roomy_row = wh_lesser(seen->first_roomy_row, wh_sampled_row(row, n));
}

/* Collective. Returns the sum of the counts. */
WH_INLINE uint32_t look_around(wh_lanes lanes, uint32_t column, uint32_t row, bool sweeping, uint64_t sample,
                               outlook *seen) {
  uint32_t weight = 1;
  if (lanes & (lanes - 1)) {
    WH_NO_UNROLL
    for (uint32_t n = wh_rank(lanes);; sample = wh_sample(column, row, n)) {
      take_in(seen, row, sweeping, n, sample);
      n += wh_count_lanes(lanes);
      if (n >= WH_SAMPLES) break;
    }
  } else {
    /* A lone lane reads every fourth page, in one round trip. */
    weight = 4;
    const uint32_t chosen[] = {WH_SAMPLES_BEHIND / 2, WH_SAMPLES_BEHIND + 1, WH_NEXT_CURSOR_SAMPLE,
                               WH_SPAN_CURSOR_SAMPLE};
    uint64_t samples[4];
    WH_UNROLL
    for (uint32_t n = 0; n < 4; n++) samples[n] = wh_sample(column, row, chosen[n]);
    take_in(seen, row, sweeping, 0, sample);
    WH_UNROLL
    for (uint32_t n = 0; n < 4; n++) take_in(seen, row, sweeping, chosen[n], samples[n]);
  }
  return wh_sum(lanes, seen->counts + seen->counts % NEXT_LAGS * (weight - 1));
}

WH_FUNCTION WH_OUT_OF_LINE void wh_cursor_review(wh_lanes lanes, uint32_t home, uint64_t cursor) {
  wh_cursor_judge(lanes, home, cursor, wh_sample(wh_column(home, cursor), wh_row_of(cursor), wh_rank(lanes)));
}

WH_FUNCTION WH_OUT_OF_LINE void wh_cursor_judge(wh_lanes lanes, uint32_t home, uint64_t cursor, uint64_t sample) {
  uint32_t position = (uint32_t)cursor;
  uint32_t hops = wh_high_half(cursor);
  uint32_t column = wh_column(home, cursor);
  bool sweeping = wh_cursor_sweeps(position);
  uint32_t row = wh_row_of(cursor);
  outlook seen = {0, row, 0};
  uint32_t counts = look_around(lanes, column, row, sweeping, sample, &seen);
  bool goes_back = counts % EMPTY_BEHIND >= WH_SAMPLES_BEHIND * FREED_ENOUGH && row >= WH_FIRST_REVIEW_ROW;
  if (!sweeping && !(counts % TAKEN_AHEAD) && is_far(row) && wh_leads(lanes))
    wh_fetch_or(wh_state_in_column(column, row - 1), WH_RESERVED);
  if (!(goes_back | sweeping | (counts >= TAKEN_AHEAD))) return;
  uint32_t first_roomy_row = wh_least(lanes, seen.first_roomy_row);
  uint32_t span_pages = wh_greatest(lanes, seen.span_pages);
  uint32_t taken_ahead = counts % NEXT_LAGS / TAKEN_AHEAD;
  if (!wh_leads(lanes)) return;

  /* Only a sweeping cursor keeps to its ring, so none bumps far while spans need the room. */
  uint32_t share = share_left_by(span_pages);
  /* Live spans dip whenever many are being replaced, so a share grows slowly. */
  if (position >= WH_SWEEPING) share = wh_lesser(share, ((position - WH_SWEEPING) >> WH_RING_SHIFT) + 1);
  bool crowded = share < WH_WHOLE_RING && row + row / 2 >= wh_ring(sweeping_position(share));
  if (goes_back) {
    /* If the cursor has run on meanwhile, the samples say too little, and a later review decides. */
    if (!sweeping && (uint32_t)wh_load(wh_cursor_of(home)) > position + position / 2) return;
    move(home, cursor, hops, first_roomy_row,
         counts % TAKEN_AHEAD / EMPTY_BEHIND >= WH_SAMPLES_BEHIND / 2 && !crowded ? 0 : share);
  } else if (sweeping && !taken_ahead && !crowded) {
    move(home, cursor, hops, row, 0);
  } else if (sweeping) {
    /* Its share has changed, or its steps have piled up. */
    if (position - sweeping_position(share) >= 1U << (WH_RING_SHIFT - 1)) move(home, cursor, hops, row, share);
  } else if (crowded || taken_ahead > SAMPLES_AHEAD / 2) {
    move(home, cursor, hops, row, share);
  } else if (counts & NEXT_LAGS && !wh_top(wh_load(wh_state_in_column(column + 1, row / 2)))) {
    move(home, cursor, hops + 1, row / 2 - WH_FIRST_REVIEW_ROW, 0);
  }
}

WH_FUNCTION WH_OUT_OF_LINE void wh_cursor_drained(uint32_t page) {
  uint64_t cursor = wh_load(wh_cursor_of(page));
  uint32_t row = (uint32_t)cursor / WH_PAGE_GRANULES;
  if (!is_far(row)) return;
  uint32_t last = wh_cursor_sweeps((uint32_t)cursor)
                      ? wh_greater(page >> wh_the_heap.column_shift, SAMPLES_AHEAD) * 3 / 2
                      : row - 1;
  uint32_t used = 0;
  WH_UNROLL
  for (uint32_t n = 0; n < SAMPLES_AHEAD; n++)
    used += wh_used(wh_load(wh_state_in_column(page, last * n / (SAMPLES_AHEAD - 1))));
  if (used < WH_PAGE_GRANULES / 4) move(page, cursor, 0, 0, 0);
}
