/* Where small blocks go when the fast path cannot place them: a few promising pages, then a search. */
#include "heap/small.h"

enum {
  /* A search begins when the effort spent in vain passes the first of these. */
  PATIENCE = 32,
  FRUITLESS_VISIT = 4,
  FRUITLESS_SAMPLE = 4,
  TICKETS_PER_REVIEW = 16,
  MOST_POLLS = 16,
};

/* Ratings of a page, from the worst. */
enum { BUSY = 1, ROOMY, HOLDS_ALL = WH_PAGE_GRANULES };

/* How well a page suits blocks that need `need` in all: best is the tightest hole that is known to hold them, then room
 * that probably has holes. Without branches, which would run one after another. */
WH_INLINE uint32_t rate_page(uint64_t state, uint64_t note, uint32_t need, uint32_t largest) {
  uint32_t used = wh_used(state);
  uint32_t room = WH_PAGE_GRANULES - used;
  uint32_t hole = wh_hole_length(wh_known_hole(state, note));
  bool is_unchanged = !!(state & WH_SETTLED) & (wh_high_half(note) % WH_ROUGH_NOTE == used);
  /* An empty page is the only kind that any block fits. */
  bool is_open = !!(state & WH_OWNED) & !wh_shuts_out(state, largest) & ((used != 0) | (largest > WH_BIG_GRANULES));
  bool may_fit = (room >= largest) & (!is_unchanged | (hole >= largest));
  /* Coarse, so that warps do not all agree on a page. */
  uint32_t rating = hole >= need ? HOLDS_ALL + WH_PAGE_GRANULES - hole : ROOMY + room / 32;
  rating = (is_open & may_fit) ? rating : 0;
  return wh_top(state) > WH_PAGE_GRANULES ? (wh_is_too_full(state, largest) ? 0 : BUSY) : rating;
}

/* Collective. Waits a while for a page's visitors to leave, and returns the granules that it then has free. They wait
 * for nothing, and watching does not delay them. */
WH_INLINE uint32_t await_page(wh_lanes lanes, uint32_t page) {
  uint64_t state = 0;
  WH_NO_UNROLL
  for (uint32_t polls = 0; wh_leads(lanes) && polls < MOST_POLLS; polls++) {
    state = wh_load(&wh_page_at(page)->state);
    if (wh_top(state) <= WH_PAGE_GRANULES) break;
    wh_pause(32);
  }
  return wh_from_leader(lanes, WH_PAGE_GRANULES - wh_lesser(wh_used(state), WH_PAGE_GRANULES));
}

typedef struct choice {
  uint32_t page, rating;
} choice;

/* Collective. Each lane looks at a page below `end`, and the best is chosen. If most are busy, a crowd would run for
 * any that is not, so the choice is a busy one. */
WH_INLINE choice sample_pages(wh_lanes lanes, uint32_t end, uint32_t seed, uint32_t need, uint32_t largest) {
  uint32_t page = wh_scatter(seed * 64 + wh_lane(), end);
  uint64_t state = wh_load(&wh_page_at(page)->state);
  uint64_t note = wh_load(&wh_page_at(page)->note);
  uint32_t rating = rate_page(state, note, need, largest);
  uint32_t best = wh_greatest(lanes, rating << 8 | wh_lane());
  wh_lanes busy = wh_ballot(lanes, rating == BUSY);
  if (wh_count_lanes(busy) > 3 * wh_count_lanes(wh_ballot(lanes, rating > BUSY))) best = BUSY << 8 | wh_last_lane(busy);
  choice chosen = {wh_shuffle(lanes, page, best), best >> 8};
  return chosen;
}

/* Whole pages that lanes have to themselves: in one column, from `row` on, in a ring of `rows`. */
typedef struct turn {
  uint32_t column, row, rows, tickets;
} turn;

/* Collective. Moves the cursor past whole pages, so that no other warp is sent to the same ones. */
WH_INLINE turn next_turn(wh_lanes lanes, uint32_t tickets, bool review) {
  wh_step step = wh_take_step(lanes, tickets * WH_PAGE_GRANULES, tickets);
  uint32_t last = step.position + tickets * WH_PAGE_GRANULES;
  bool sweeps = wh_cursor_sweeps(last);
  if (review || (!sweeps && wh_review_is_due(step.position, last))) wh_cursor_review(lanes, step);
  turn next = {step.course, sweeps ? wh_ticket(step.course) : (last - 1) / WH_PAGE_GRANULES + 1 - tickets,
               sweeps ? wh_ring(last) : wh_the_heap.rows, tickets};
  return next;
}

WH_INLINE uint32_t page_of_turn(turn own, uint32_t n) {
  return wh_page_in_column(own.column, wh_wrap(own.row + n, own.rows));
}

/* Collective. A block of over half a page goes alone, so that its page can empty again. */
WH_INLINE uint32_t visit_with_largest(wh_lanes lanes, uint32_t page, wh_request request, uint32_t largest,
                                      wh_effort effort) {
  return wh_page_visit(lanes, page, largest <= WH_BIG_GRANULES || wh_granules(request) > WH_BIG_GRANULES ? request : 0,
                       effort);
}

/* Collective. Visits pages until all lanes are served. They were last at `page`, and found it busy if `was_busy`. The
 * footprint ends near page `end`. Lanes without a request help, and get NULL. */
WH_PRIVATE WH_OUT_OF_LINE void *keep_taking(wh_lanes lanes, uint32_t page, bool was_busy, uint32_t end,
                                            wh_request request) {
  void *block = NULL;
  uint32_t seed = (page * 256 + wh_spread()) * 64;
  uint32_t largest = wh_greatest(lanes, wh_granules(request));
  WH_NO_UNROLL
  for (uint32_t vain = 0; largest;) {
    /* A medium block chooses the page, and the rest fill it up. */
    uint32_t total = wh_lesser(wh_sum(lanes, wh_padded(request)), WH_BIG_GRANULES);
    choice chosen = sample_pages(lanes, end, ++seed, largest > WH_MEDIUM_GRANULES ? largest : total, largest);
    vain += chosen.rating ? was_busy : FRUITLESS_SAMPLE;
    if (vain > PATIENCE) break;
    if (chosen.rating > BUSY || (chosen.rating && !was_busy)) page = chosen.page;
    if (chosen.rating == BUSY && await_page(lanes, page) < total + total / 2) {
      was_busy = false;
      vain++;
      continue;
    }
    if (!chosen.rating) page = page_of_turn(next_turn(lanes, 1, false), 0);
    uint32_t start =
        visit_with_largest(lanes, page, request, largest, chosen.rating >= HOLDS_ALL ? WH_NOTED_HOLE : WH_QUICK);
    if (start < WH_NO_ROOM) {
      block = wh_address(page, start);
      request = 0;
    }
    was_busy = start == WH_BUSY;
    largest = wh_greatest(lanes, wh_granules(request));
    if (!wh_any(lanes, start != WH_NO_ROOM)) {
      vain += FRUITLESS_VISIT;
      if (wh_room_is_gone(lanes, wh_room_root(), largest)) break;
    }
  }
  void *found = largest ? wh_small_search(lanes, page, request) : NULL;
  return request ? found : block;
}

/* Collective. Each group of lanes has had `start` from its page of the turn. Serves those that are left. */
WH_PRIVATE WH_OUT_OF_LINE void *end_turn(wh_lanes lanes, wh_lanes group, turn own, uint32_t page, uint32_t start,
                                         wh_request request) {
  wh_request left = start < WH_NO_ROOM ? 0 : request;
  if (wh_sum(lanes, wh_granules(left)) < 2 * WH_PAGE_GRANULES) group = lanes;
  uint32_t end = wh_page_in_column(0, wh_lesser(wh_greater(own.row + own.tickets, WH_FIRST_REVIEW_ROW), own.rows));
  void *later = keep_taking(group, wh_from_leader(group, page), wh_from_leader(group, start) == WH_BUSY, end, left);
  return start < WH_NO_ROOM ? wh_address(page, start) : later;
}

/* Collective. Groups of lanes each visit a page of their turn, and then others until all are served. Lanes without a
 * request help, and get NULL. */
WH_PRIVATE WH_OUT_OF_LINE void *take_turn(wh_lanes lanes, turn own, wh_request request) {
  /* Equal numbers of lanes, since a sweep's time depends on that. */
  uint32_t number = wh_rough_quotient((2 * wh_rank(lanes) + 1) * own.tickets, 2 * wh_count_lanes(lanes));
  wh_lanes group = own.tickets > 1 ? wh_match(lanes, number) : lanes;
  uint32_t page = page_of_turn(own, own.tickets > 1 ? number : 0);
  uint32_t largest = wh_greatest(group, wh_granules(request));
  uint32_t start = WH_NO_ROOM;
  /* A medium block seldom fits the first used page that comes. */
  if (largest - 1 < WH_MEDIUM_GRANULES || (largest && !wh_top(wh_load_together(group, &wh_page_at(page)->state))))
    start = visit_with_largest(group, page, request, largest, WH_QUICK);
  if (wh_any(lanes, request && start >= WH_NO_ROOM)) return end_turn(lanes, group, own, page, start, request);
  return request ? wh_address(page, start) : NULL;
}

WH_PRIVATE WH_OUT_OF_LINE void *take_next_turn(wh_lanes lanes, bool review, wh_request request) {
  return take_turn(lanes, next_turn(lanes, wh_tickets_for(wh_sum(lanes, wh_padded(request))), review), request);
}

/* Collective. Each lane has a part of its leader's claim in a page, which may be closed, or not yet owned. */
WH_INLINE void *resume_in_pages(wh_lanes lanes, uint32_t page, uint32_t leader, uint32_t seen, uint32_t before,
                                wh_request request) {
  uint32_t claimed = before + wh_padded(request);
  uint32_t top = wh_top(seen);
  bool fails = top + claimed > WH_PAGE_GRANULES;
  if (leader == wh_lane()) {
    if (!fails && seen & WH_OWNED) fails = !wh_page_adopt(page);
    if (fails) wh_fetch_add(&wh_page_at(page)->state, wh_leave_of(top, claimed));
  }
  wh_sync(lanes);
  wh_lanes failed = wh_ballot(lanes, fails);
  fails = failed >> leader & 1;
  void *block = fails ? NULL : wh_address(page, wh_place(page, top + before, request));
  if (!failed) return block;
  /* A page that was closed before may mean that the cursor has come to pages with holes. */
  void *later = take_next_turn(lanes, wh_any(lanes, top == WH_PAGE_GRANULES), fails ? request : 0);
  return fails ? later : block;
}

/* Collective. Cuts the lanes into runs that each fit a page, and claims all those pages at once. The batch has `rows`
 * rows from `row` on. It packs less tightly than visits do, and reserves no page for a big block. */
WH_PRIVATE WH_OUT_OF_LINE void *take_fresh_pages(wh_lanes lanes, uint32_t column, uint32_t row, uint32_t rows,
                                                 wh_request request) {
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
  if (more) {
    wh_step step = wh_take_step(lanes, more, 0);
    if (run >= rows) {
      row = (step.position + WH_PAGE_GRANULES - 1) / WH_PAGE_GRANULES - rows;
      column = step.course;
    }
  }
  uint32_t page = wh_page_in_column(column, wh_wrap(row + run, wh_the_heap.rows));
  uint32_t state = wh_leads(sharers) ? (uint32_t)wh_page_enter(page, before + wh_padded(request)) : 0;
  wh_sync(lanes);
  uint32_t leader = wh_last_lane(sharers);
  return resume_in_pages(lanes, page, leader, wh_shuffle(lanes, state ^ WH_OWNED, leader), before, request);
}

/* Collective. Whether a batch that has whole rows from `row` on finds them empty, and can afford to pack them loosely.
 */
WH_INLINE bool has_room_to_spare(wh_lanes lanes, uint32_t column, uint32_t row) {
  bool is_far = wh_is_far(row) && row < wh_the_heap.rows;
  uint64_t own = wh_load(wh_state_in_column(column, wh_wrap(row, wh_the_heap.rows)));
  uint64_t earlier = is_far ? wh_load(wh_state_in_column(column, row / 4)) : 0;
  return !wh_any(lanes, wh_used(own | earlier) != 0);
}

/* The ticket of a step that has run off its column. Such warps start again with the oldest pages, until a review. */
WH_INLINE uint32_t ticket_past_end(uint32_t first, uint32_t last, uint32_t tickets) {
  return wh_rough_quotient(last - wh_the_heap.bump_end, last - first) * tickets;
}

WH_INLINE bool turn_is_due(uint32_t ticket, uint32_t tickets, uint32_t period) {
  return (ticket ^ (ticket + tickets)) >= period;
}

/* Collective. The cursor bumps, from `first` to `step`, but the batch is awkward, or large and has run off the column.
 */
WH_PRIVATE WH_OUT_OF_LINE void *resume_bumping(wh_lanes lanes, uint32_t first, wh_step step, wh_request request) {
  uint32_t total = wh_sum(lanes, wh_padded(request));
  uint32_t last = step.position;
  turn own = {step.course, (first + WH_PAGE_GRANULES - 1) / WH_PAGE_GRANULES, wh_the_heap.rows, wh_tickets_for(total)};
  uint32_t rows = (last + WH_PAGE_GRANULES - 1) / WH_PAGE_GRANULES - own.row;
  bool fresh = rows && total > WH_BIG_GRANULES && has_room_to_spare(lanes, own.column, own.row);
  bool reviews = wh_review_is_due(first, last);
  if (wh_cursor_sweeps(last)) {
    uint32_t ticket = ticket_past_end(first, last, own.tickets);
    if (!fresh) own.row = ticket;
    reviews = turn_is_due(ticket, own.tickets, TICKETS_PER_REVIEW);
    step.course = wh_with_ticket(step.course, ticket + own.tickets);
  }
  void *block = fresh ? take_fresh_pages(lanes, own.column, own.row, rows, request) : take_turn(lanes, own, request);
  if (reviews) wh_cursor_review(lanes, step);
  return block;
}

WH_FUNCTION void *wh_small_resume(wh_detour detour, wh_request request) {
  wh_lanes lanes = detour.lanes;
  wh_step step = detour.step;
  if (detour.page != WH_NOWHERE) {
    void *block = resume_in_pages(lanes, detour.page, detour.part % 256, detour.found, detour.part >> 8, request);
    if (detour.signs) wh_cursor_judge(lanes, step, detour.signs ^ WH_REVIEW_DUE);
    return block;
  }
  uint32_t total = wh_sum(lanes, wh_padded(request));
  bool has_medium = wh_any(lanes, wh_granules(request) > WH_MEDIUM_GRANULES);
  turn own = {step.course, wh_ticket(step.course), wh_ring(detour.found), wh_tickets_for(total)};
  if (detour.found < WH_SWEEPING) {
    if (has_medium | (total > WH_BIG_GRANULES) | !wh_cursor_sweeps(step.position))
      return resume_bumping(lanes, detour.found, step, request);
    own.row = ticket_past_end(detour.found, step.position, 1);
    step.course = wh_with_ticket(step.course, own.row + 1);
  }
  void *block;
  uint32_t period = TICKETS_PER_REVIEW;
  if (WH_RARELY(has_medium | (own.tickets > 1))) {
    block = take_turn(lanes, own, request);
  } else {
    uint32_t page = page_of_turn(own, 0);
    uint32_t start = wh_page_visit(lanes, page, request, WH_QUICK);
    block = wh_address(page, start);
    if (WH_RARELY(wh_any(lanes, start >= WH_NO_ROOM))) {
      block = end_turn(lanes, lanes, own, page, start, request);
      period *= 8; /* a warp that is late already leaves most reviews to others */
    }
  }
  if (turn_is_due(own.row, own.tickets, period)) wh_cursor_review(lanes, step);
  return block;
}
