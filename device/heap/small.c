/* Where small blocks go when the fast path cannot place them: a few promising pages, then a search. */
#include "heap/small.h"

enum {
  FRUITLESS_TRIES = 6, /* before a search */
  TICKETS_PER_REVIEW = 16,
  MOST_ROUNDS = 12,
  BUSY_RATING = 1,
};

/* How well a page suits a need: best is the tightest hole that is known to fit, then room that probably has one. */
WH_INLINE uint32_t rate_page(uint64_t state, uint64_t note, uint32_t need) {
  uint32_t room = WH_PAGE_GRANULES - wh_used(state);
  uint32_t hole = wh_hole_length(wh_known_hole(state, note));
  if (wh_top(state) > WH_PAGE_GRANULES) return wh_is_too_full(state, need) ? 0 : BUSY_RATING;
  if (!(state & WH_OWNED) || wh_shuts_out(state, need)) return 0;
  if (room == WH_PAGE_GRANULES && need <= WH_BIG_GRANULES) return 0; /* the only kind that any block fits */
  if (hole >= need) return 2 * WH_PAGE_GRANULES - hole;
  if (wh_note_is_exact(state, note) || room < need) return 0;
  return BUSY_RATING + 1 + room / 64; /* coarse, so that warps do not all agree on a page */
}

/* Collective. Each lane looks at a page below `end`, again and again while most are busy. Returns the best
 * page, or WH_NOWHERE. */
WH_INLINE uint32_t sample_pages(wh_lanes lanes, uint32_t end, uint32_t *seed, uint32_t need) {
  WH_NO_UNROLL
  for (uint32_t rounds = 0; rounds < MOST_ROUNDS; rounds++) {
    uint32_t page = wh_scatter(++*seed * 64 + wh_lane(), end);
    uint64_t state = wh_load(&wh_page_at(page)->state);
    uint64_t note = wh_load(&wh_page_at(page)->note);
    uint32_t rating = rate_page(state, note, need);
    uint32_t best = wh_greatest(lanes, rating << 8 | wh_lane());
    if (best >> 8 > BUSY_RATING) return wh_shuffle(lanes, page, best);
    if (rounds && 2 * wh_count_lanes(wh_ballot(lanes, rating == BUSY_RATING)) <= wh_count_lanes(lanes)) break;
  }
  return WH_NOWHERE;
}

/* Collective. Moves the cursor past a whole page, so that no other warp is sent to the same one. */
WH_INLINE uint32_t next_page(wh_lanes lanes, bool review) {
  uint32_t home = wh_from_leader(lanes, wh_spread());
  uint64_t cursor = wh_from_leader64(lanes, wh_leads(lanes) ? wh_cursor_step(home, WH_PAGE_GRANULES, 1) : 0);
  uint32_t last = (uint32_t)cursor + WH_PAGE_GRANULES;
  bool sweeps = wh_cursor_sweeps(last);
  if (review || (!sweeps && wh_review_is_due((uint32_t)cursor, last))) wh_cursor_review(lanes, home, cursor);
  return wh_page_in_column(wh_column(home, cursor),
                           sweeps ? wh_wrap(wh_ticket(cursor), wh_ring(last)) : (last - 1) / WH_PAGE_GRANULES);
}

/* Collective. Visits `page`, and then others until all lanes are served. The footprint ends near page `end`. */
WH_PRIVATE WH_OUT_OF_LINE void *take_from(wh_lanes lanes, uint32_t page, uint32_t end, wh_request request) {
  void *block = NULL;
  uint32_t seed = page * 256;
  uint32_t largest = wh_greatest(lanes, wh_granules(request));
  if (largest > WH_MEDIUM_GRANULES && wh_top(wh_load_together(lanes, &wh_page_at(page)->state))) {
    uint32_t better = sample_pages(lanes, end, &seed, largest);
    if (better != WH_NOWHERE) page = better;
  }
  WH_NO_UNROLL
  for (uint32_t fruitless = 0, effort = WH_FIRST_TRY; fruitless <= FRUITLESS_TRIES; effort = WH_RETRY) {
    bool goes = largest <= WH_BIG_GRANULES || wh_granules(request) > WH_BIG_GRANULES;
    uint32_t start = wh_page_visit(lanes, page, goes ? request : 0, (wh_effort)effort);
    if (start < WH_NO_ROOM) {
      block = wh_address(page, start);
      request = 0;
    }
    largest = wh_greatest(lanes, wh_granules(request));
    if (!largest) return block;
    /* A medium block chooses the page, and the rest fill it up. */
    uint32_t need =
        largest > WH_MEDIUM_GRANULES ? largest : wh_lesser(wh_sum(lanes, wh_padded(request)), WH_BIG_GRANULES);
    if (!wh_any(lanes, start != WH_NO_ROOM) && !wh_may_fit(wh_load_together(lanes, wh_room_root()), largest)) break;
    uint32_t next = sample_pages(lanes, end, &seed, need);
    fruitless += !wh_any(lanes, start < WH_NO_ROOM);
    /* A new page is no better than those sampled, once they were drawn from the whole heap. */
    if (next == WH_NOWHERE && end >= wh_page_in_column(0, wh_the_heap.rows)) fruitless += FRUITLESS_TRIES / 2;
    if (fruitless <= FRUITLESS_TRIES) page = next != WH_NOWHERE ? next : next_page(lanes, false);
  }
  void *found = wh_small_search(lanes, page, request);
  return request ? found : block;
}

/* Collective among the sharers of a page, which have made their claim. It may be closed, or not yet owned. */
WH_PRIVATE WH_OUT_OF_LINE void *resume_in_page(wh_lanes lanes, uint32_t page, uint32_t seen, uint32_t before,
                                               wh_request request) {
  uint32_t claimed = wh_from_leader(lanes, before + wh_padded(request));
  uint32_t top = wh_top(seen);
  bool usable = top + claimed <= WH_PAGE_GRANULES;
  if (usable && seen & WH_OWNED) {
    usable = wh_any(lanes, wh_leads(lanes) && wh_page_adopt(page));
    wh_sync(lanes);
  }
  if (usable) return wh_address(page, wh_place(page, top + before, request));
  if (wh_leads(lanes)) wh_fetch_add(&wh_page_at(page)->state, wh_leave_of(top, claimed));
  /* A page that was closed before may mean that the cursor has come to pages with holes. */
  return take_from(lanes, next_page(lanes, top == WH_PAGE_GRANULES), page + 1, request);
}

/* Collective. The batch has the rows from `row` on, in a ring of `rows`. Each group of its lanes starts at one. */
WH_INLINE void *take_from_rows(wh_lanes lanes, uint32_t column, uint32_t row, uint32_t rows, uint32_t tickets,
                               wh_request request) {
  uint32_t end = wh_page_in_column(0, wh_lesser(wh_greater(row + tickets, WH_FIRST_REVIEW_ROW), rows));
  if (tickets > 1) {
    /* Equal numbers of lanes, since a sweep's time depends on that. */
    row += wh_rank(lanes) * tickets / wh_count_lanes(lanes);
    lanes = wh_match(lanes, row);
  }
  return take_from(lanes, wh_page_in_column(column, wh_wrap(row, rows)), end, request);
}

/* Collective. Cuts the lanes into runs that each fit a page, and claims all those pages at once. The batch has `rows`
 * rows from `row` on. It packs less tightly than visits do, and reserves no page for a big block. */
WH_PRIVATE WH_OUT_OF_LINE void *take_fresh_pages(wh_lanes lanes, uint32_t home, uint32_t column, uint32_t row,
                                                 uint32_t rows, wh_request request) {
  uint32_t size = wh_lesser(wh_padded(request), WH_PAGE_GRANULES + 1);
  uint32_t sum = wh_sum_below(lanes, size);
  uint32_t before = sum;
  uint32_t run = 0;
  wh_lanes sharers = lanes;
  WH_NO_UNROLL
  for (wh_lanes rest = lanes; rest;) {
    uint32_t base = wh_shuffle(lanes, sum, wh_first_lane(rest));
    bool joins = sum == base || sum + size - base <= WH_PAGE_GRANULES;
    wh_lanes together = wh_ballot(lanes, joins) & rest;
    if (rest & wh_this_lane()) {
      sharers = together;
      before = sum - base;
      run += !joins;
    }
    rest ^= together;
  }
  uint32_t runs = wh_from_leader(lanes, run) + 1;
  uint32_t more = (wh_greater(runs, rows) - rows) * WH_PAGE_GRANULES;
  uint64_t cursor = wh_from_leader64(lanes, more && wh_leads(lanes) ? wh_cursor_step(home, more, 0) : 0);
  if (run >= rows) {
    row = ((uint32_t)cursor + WH_PAGE_GRANULES - 1) / WH_PAGE_GRANULES - rows;
    column = wh_column(home, cursor);
  }
  uint32_t page = wh_page_in_column(column, wh_wrap(row + run, wh_the_heap.rows));
  uint32_t state = wh_leads(sharers) ? (uint32_t)wh_page_enter(page, before + wh_padded(request)) : 0;
  wh_sync(lanes);
  return resume_in_page(sharers, page, wh_shuffle(lanes, state ^ WH_OWNED, wh_last_lane(sharers)), before, request);
}

/* Collective. Whether a batch that has whole rows from `row` on finds them empty, and can afford to pack them loosely.
 */
WH_INLINE bool has_room_to_spare(wh_lanes lanes, uint32_t column, uint32_t row) {
  bool is_far = row >= wh_the_heap.rows / 3 && row < wh_the_heap.rows;
  uint64_t own = wh_load(wh_state_in_column(column, wh_wrap(row, wh_the_heap.rows)));
  uint64_t earlier = is_far ? wh_load(wh_state_in_column(column, row / 4)) : 0;
  return !wh_any(lanes, wh_used(own | earlier) != 0);
}

/* Collective. The cursor bumps, but the batch is awkward, or has run off the column. */
WH_PRIVATE WH_OUT_OF_LINE void *resume_bumping(wh_lanes lanes, uint32_t home, uint64_t cursor, wh_request request) {
  wh_batch batch = wh_batch_of(lanes, request);
  batch = wh_planned(batch, batch.uniform);
  uint32_t column = wh_column(home, cursor);
  uint32_t first = (uint32_t)cursor;
  uint32_t last = first + batch.advance;
  uint32_t tickets = wh_tickets_for(batch.total);
  uint32_t row = (first + WH_PAGE_GRANULES - 1) / WH_PAGE_GRANULES;
  uint32_t rows = (last + WH_PAGE_GRANULES - 1) / WH_PAGE_GRANULES - row;
  bool fresh = rows && batch.total > WH_BIG_GRANULES && has_room_to_spare(lanes, column, row);
  bool reviews = wh_review_is_due(first, last);
  cursor += batch.advance;
  if (wh_cursor_sweeps(last)) {
    /* Start again with the oldest pages; a review will set the ticket. */
    uint32_t ticket = wh_rough_quotient(last - wh_the_heap.bump_end, batch.advance) * tickets;
    if (!fresh) row = ticket;
    reviews = (ticket ^ (ticket + tickets)) >= TICKETS_PER_REVIEW;
    cursor = wh_with_ticket(cursor, ticket + tickets);
  }
  void *block = fresh ? take_fresh_pages(lanes, home, column, row, rows, request)
                      : take_from_rows(lanes, column, row, wh_the_heap.rows, tickets, request);
  if (reviews) wh_cursor_review(lanes, home, cursor);
  return block;
}

WH_FUNCTION void *wh_small_resume(wh_detour detour, wh_request request) {
  void *block = wh_address(detour.page, detour.spot);
  if (detour.sharers) block = resume_in_page(detour.sharers, detour.page, detour.top, detour.spot, request);
  wh_lanes lanes = detour.lanes;
  if (!lanes) return block;
  uint32_t home = wh_from_leader(lanes, detour.home);
  uint64_t cursor = wh_from_leader64(lanes, detour.cursor);
  if (detour.page != WH_NOWHERE) {
    wh_cursor_judge(lanes, home, cursor, detour.sample);
    return block;
  }
  if ((uint32_t)cursor < WH_SWEEPING) return resume_bumping(lanes, home, cursor, request);
  uint32_t ticket = wh_ticket(cursor);
  uint32_t tickets = wh_tickets_for(wh_sum(lanes, wh_padded(request)));
  block = take_from_rows(lanes, wh_column(home, cursor), ticket, wh_ring((uint32_t)cursor), tickets, request);
  if ((ticket ^ (ticket + tickets)) >= TICKETS_PER_REVIEW) wh_cursor_review(lanes, home, cursor);
  return block;
}
