/* Cursors spread warps over pages. They only advise: a page's state decides who gets what.
 *
 * Each cursor walks up a column, so small blocks fill the heap from the bottom, row by row, and leave the top to
 * spans. It has two counters, and one atomic advances both:
 *
 *   position  in granules, for empty pages, which warps share. Beyond bump_end, the other counts instead
 *   ticket    in rows, for pages with holes, which each warp sweeps alone
 *
 * Now and then a warp reviews its cursor, to choose between the two and to keep the footprint small. */
#ifndef WH_HEAP_CURSOR_H
#define WH_HEAP_CURSOR_H

#include "heap/heap.h"

/* The low half is the position. The high half is lap << 24 | ticket << 8 | columns hopped. */
enum { WH_TICKET_SHIFT = 8, WH_TICKET_MASK = 0xffff, WH_LAP_SHIFT = 24, WH_FIRST_REVIEW_ROW = 8 };

#define WH_SWEEPING 0x80000000U /* the position that a review gives a cursor to make it sweep */

/* A page with holes is asked for half of its size, and one block more. */
enum { WH_TICKET_GRANULES = WH_PAGE_GRANULES / 2 };

WH_INLINE uint32_t wh_tickets_for(uint32_t granules) { return granules / WH_TICKET_GRANULES + 1; }

WH_INLINE uint64_t *wh_cursor_of(uint32_t home) {
  return &wh_the_heap.control->cursors[home & wh_the_heap.column_mask].value;
}

/* Returns the cursor before the step. */
WH_INLINE uint64_t wh_cursor_step(uint32_t home, uint32_t granules, uint32_t tickets) {
  return wh_fetch_add(wh_cursor_of(home), wh_join(tickets << WH_TICKET_SHIFT, granules));
}

WH_INLINE bool wh_cursor_sweeps(uint32_t position) { return position >= wh_the_heap.bump_end; }
WH_INLINE uint32_t wh_ticket(uint64_t cursor) { return wh_high_half(cursor) >> WH_TICKET_SHIFT & WH_TICKET_MASK; }
WH_INLINE uint64_t wh_with_ticket(uint64_t cursor, uint32_t ticket) {
  return cursor ^ wh_join(((wh_ticket(cursor) ^ ticket) & WH_TICKET_MASK) << WH_TICKET_SHIFT, 0);
}
WH_INLINE uint32_t wh_column(uint32_t home, uint64_t cursor) { return home + wh_high_half(cursor); }

WH_INLINE uint32_t wh_page_in_column(uint32_t column, uint32_t row) {
  return row << wh_the_heap.column_shift | (column & wh_the_heap.column_mask);
}

/* ticket % rows, without a division. */
WH_INLINE uint32_t wh_row_of_ticket(uint32_t ticket) {
  return wh_high_half((uint64_t)(ticket * wh_the_heap.rows_reciprocal) * wh_the_heap.rows);
}

/* True a few times each time that a position doubles. */
WH_INLINE bool wh_review_is_due(uint32_t from, uint32_t to) {
  return (from ^ to) > (to / 4 | (WH_FIRST_REVIEW_ROW * WH_PAGE_GRANULES - 1));
}

/* Collective. The leader passes a value that the cursor of `home` had just now. */
WH_FUNCTION void wh_cursor_review(wh_lanes lanes, uint32_t home, uint64_t cursor);

#endif
