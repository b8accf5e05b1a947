#include "heap/small.h"

enum {
  FRUITLESS_TRIES = 4, /* before a search */
  TICKETS_PER_REVIEW = 16,
  LONGEST_WAIT = 32, /* round trips */
};

/* Collective. Waits a while for a page's visitor to leave, and returns whether a known hole then holds `total`. */
WH_INLINE bool wait_for_page(wh_lanes lanes, uint32_t page, uint32_t total) {
  bool holds = false;
  WH_NO_UNROLL
  for (uint32_t polls = 0; wh_leads(lanes) && polls < LONGEST_WAIT; polls++) {
    uint64_t state = wh_load(&wh_page_at(page)->state);
    uint64_t note = wh_load(&wh_page_at(page)->note);
    holds = wh_hole_length(wh_known_hole(state, note)) >= total;
    if (wh_top(state) <= WH_PAGE_GRANULES) break;
    holds = false;
  }
  return wh_any(lanes, holds);
}

/* Collective. Each lane looks at one page below `end`. Returns the most promising, or WH_NOWHERE. */
WH_INLINE uint32_t sample_pages(wh_lanes lanes, uint32_t end, uint32_t seed, uint32_t total) {
  uint32_t page = wh_scatter(seed * 64 + wh_lane(), end);
  uint64_t state = wh_load(&wh_page_at(page)->state);
  uint64_t note = wh_load(&wh_page_at(page)->note);
  uint32_t room = WH_PAGE_GRANULES - wh_used(state);
  uint32_t hole = wh_hole_length(wh_known_hole(state, note));
  uint32_t score = 0;
  if (wh_top(state) <= WH_PAGE_GRANULES && state & WH_OWNED) {
    /* The tightest hole that is known to hold everything, else much room. */
    score = hole >= total ? 3 * WH_PAGE_GRANULES - hole : room >= wh_lesser(total, WH_PAGE_GRANULES / 2) ? room / 64 + 1 : 0;
  }
  uint32_t best = wh_greatest(lanes, score << 8 | wh_lane());
  return best >> 8 ? wh_shuffle(lanes, page, best) : WH_NOWHERE;
}

/* Collective. Moves the cursor a whole page, so that no other warp is sent to the same one. */
WH_INLINE uint32_t next_page(wh_lanes lanes, bool review) {
  uint32_t home = wh_from_leader(lanes, wh_spread());
  uint64_t cursor = wh_from_leader64(lanes, wh_leads(lanes) ? wh_cursor_step(home, 2 * WH_PAGE_GRANULES, 1) : 0);
  if (review) wh_cursor_review(lanes, home, cursor);
  uint32_t position = (uint32_t)cursor + WH_PAGE_GRANULES;
  return wh_page_in_column(wh_column(home, cursor), wh_cursor_sweeps(position) ? wh_row_of_ticket(wh_ticket(cursor)) : position / WH_PAGE_GRANULES);
}

/* Collective. Visits `page`, and then others until all lanes are served. The footprint ends near page `end`. */
WH_PRIVATE WH_OUT_OF_LINE void *take_from(wh_lanes lanes, uint32_t page, uint32_t end, wh_request request) {
  void *block = NULL;
  uint32_t seed = page * 32;
  WH_NO_UNROLL
  for (uint32_t fruitless = 0, effort = WH_FIRST_TRY; fruitless <= FRUITLESS_TRIES; effort = WH_RETRY) {
    uint32_t start = wh_page_visit(lanes, page, request, (wh_effort)effort);
    if (start < WH_NO_ROOM) {
      block = wh_address(page, start);
      request = 0;
    }
    uint32_t total = wh_sum(lanes, wh_padded(request));
    if (!total) return block;
    uint32_t next = sample_pages(lanes, end, seed++, total);
    if (next == WH_NOWHERE && start == WH_BUSY) {
      next = wait_for_page(lanes, page, total) ? page : sample_pages(lanes, end, seed++, total);
    }
    if (next == page && start == WH_BUSY) continue;
    fruitless += !wh_any(lanes, start < WH_NO_ROOM);
    page = next != WH_NOWHERE ? next : next_page(lanes, false);
  }
  void *found = wh_small_search(lanes, page, request);
  return request ? found : block;
}

/* Collective. The lanes found their page closed, or not yet owned. Returns their blocks, or leaves the page. */
WH_INLINE void *adopt_or_leave(wh_detour detour, wh_request request) {
  uint32_t claimed = detour.spot + wh_padded(request);
  uint32_t top = wh_from_leader(detour.lanes, wh_top(detour.seen));
  bool adopted = wh_leads(detour.lanes) && top + claimed <= WH_PAGE_GRANULES && wh_page_adopt(detour.page);
  wh_sync(detour.lanes);
  if (wh_any(detour.lanes, adopted)) return wh_address(detour.page, wh_place(detour.page, top + detour.spot, request));
  if (wh_leads(detour.lanes)) wh_fetch_add(&wh_page_at(detour.page)->state, wh_leave_of(top, claimed));
  return NULL;
}

WH_PRIVATE WH_OUT_OF_LINE void *resume_in_page(wh_detour detour, wh_request request) {
  void *block = adopt_or_leave(detour, request);
  if (block) return block;
  /* A page that was closed before may mean that the cursor has come to pages with holes. */
  bool was_closed = wh_from_leader(detour.lanes, wh_top(detour.seen)) == WH_PAGE_GRANULES;
  return take_from(detour.lanes, next_page(detour.lanes, was_closed), detour.page + 1, request);
}

WH_INLINE void *resume_sweeping(wh_lanes lanes, uint32_t column, uint32_t ticket, uint32_t total, wh_request request) {
  uint32_t end = wh_page_in_column(0, wh_lesser(wh_greater(ticket, WH_FIRST_REVIEW_ROW), wh_the_heap.rows));
  if (wh_tickets_for(total) > 1) {
    /* Equal numbers of lanes, since a sweep's time depends on that. */
    ticket += wh_rank(lanes) * wh_tickets_for(total) / wh_count_lanes(lanes);
    lanes = wh_match(lanes, ticket);
  }
  return take_from(lanes, wh_page_in_column(column, wh_row_of_ticket(ticket)), end, request);
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_small_resume(wh_detour detour, wh_request request) {
  if (detour.page != WH_NOWHERE) return resume_in_page(detour, request);
  wh_lanes lanes = detour.lanes;
  uint32_t home = wh_from_leader(lanes, detour.spot);
  uint64_t cursor = wh_from_leader64(lanes, detour.seen);
  wh_batch batch = wh_batch_of(lanes, wh_padded(request));
  uint32_t last = (uint32_t)cursor + batch.advance;
  void *block = NULL;
  if (!wh_cursor_sweeps(last)) {
    wh_cursor_review(lanes, home, cursor + batch.advance);
    bool served = wh_small_bump(lanes, batch, wh_column(home, cursor), (uint32_t)cursor, request, &block, &detour);
    return served ? block : resume_in_page(detour, request);
  }

  uint32_t tickets = wh_tickets_for(batch.total);
  uint32_t ticket = wh_ticket(cursor);
  /* A cursor that has just run off its column starts again with the oldest pages, until a review sets its ticket. */
  if (last < WH_SWEEPING) ticket = wh_rough_quotient(last - wh_the_heap.bump_end, batch.advance) * tickets;
  block = resume_sweeping(lanes, wh_column(home, cursor), ticket, batch.total, request);
  if ((ticket ^ (ticket + tickets)) >= wh_greater(TICKETS_PER_REVIEW, tickets * 8)) {
    wh_cursor_review(lanes, home, wh_with_ticket(cursor + batch.advance, ticket + tickets));
  }
  return block;
}
