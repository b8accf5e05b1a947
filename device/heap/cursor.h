/* Cursors spread warps over pages. They only advise: a page's state decides who gets what.
 *
 * Each cursor walks up a column, so small blocks fill the heap from the bottom, row by row, and leave the top to
 * spans. Now and then a warp reviews its cursor, to keep that footprint small. */
#ifndef WH_HEAP_CURSOR_H
#define WH_HEAP_CURSOR_H

#include "heap/heap.h"

enum { WH_FIRST_REVIEW_ROW = 8 };

WH_INLINE uint64_t *wh_cursor_of(uint32_t home) {
  return &wh_the_heap.control->cursors[home & wh_the_heap.column_mask].value;
}

/* The page under a position, which wraps at the end of the column. */
WH_INLINE uint32_t wh_page_in_column(uint32_t column, uint32_t position) {
  uint32_t fraction = position / WH_PAGE_GRANULES * wh_the_heap.rows_reciprocal;
  uint32_t row = (uint32_t)((uint64_t)fraction * wh_the_heap.rows >> 32);
  return row << wh_the_heap.column_shift | (column & wh_the_heap.column_mask);
}

/* True a few times each time that a position doubles. */
WH_INLINE bool wh_review_is_due(uint32_t from, uint32_t to) {
  return (from ^ to) > (to / 8 | (WH_FIRST_REVIEW_ROW * WH_PAGE_GRANULES - 1));
}

/* Collective. `cursor` is the value that the lanes left in the cursor of `home`. */
WH_FUNCTION void wh_cursor_review(wh_lanes lanes, uint32_t home, uint64_t cursor);

#endif
