/* The room index: a tree over the groups, 32 wide, whose nodes remember what did not fit below them.
 * It costs nothing until a search fails; then it makes the next failure quick.
 *
 * A search reads a node's version, asks everything below to report frees, looks, and records what it saw only if the
 * version still stands. Whoever frees watched memory wipes the nodes above it, bottom up, with new versions. */
#ifndef WH_HEAP_ROOM_H
#define WH_HEAP_ROOM_H

#include "heap/page.h"

WH_INLINE uint64_t *wh_room_node(uint32_t level, uint32_t index) {
  return &wh_the_heap.rooms[wh_the_heap.room_level_start[level] + index];
}
WH_INLINE uint64_t *wh_room_root(void) { return wh_room_node(wh_the_heap.root_level, 0); }

/* Records that `size` does not fit, unless the node has changed since it read `seen`. */
WH_INLINE void wh_room_refuse(uint64_t *node, uint64_t seen, uint32_t size) {
  if (wh_may_fit(seen, size)) wh_compare_swap(node, seen, seen >> 32 << 32 | size);
}

/* Collective. The same for a node that ends searches. What they saw may have been a claim that then gives its pages
 * back and wipes the node, so this waits until it has. Not for ever, though: others may keep starting. */
WH_FUNCTION void wh_room_refuse_all(wh_lanes lanes, uint64_t *node, uint64_t seen, uint32_t size);

/* Collective. Whether a search for `size` may stop. */
WH_INLINE bool wh_room_is_gone(wh_lanes lanes, const uint64_t *node, uint32_t size) {
  return !wh_may_fit(wh_load_together(lanes, node), size);
}

/* Any lane, after it freed watched memory in these pages. */
WH_FUNCTION void wh_room_grew(uint32_t first_page, uint32_t last_page);

/* Any lane. Returns granules that it took from a page's top and has not used. A search may have counted them. */
WH_INLINE void wh_return_unused(uint32_t page, uint32_t granules) {
  if (wh_page_release(page, granules) & WH_WATCHED) wh_room_grew(page, page);
}

/* Any lane. Undoes its claim that found `top`. One that overflowed has kept the page busy, and so hidden from searches.
 */
WH_INLINE void wh_withdraw(uint32_t page, uint32_t top, uint32_t claimed) {
  if (WH_RARELY(top + claimed <= WH_PAGE_GRANULES)) {
    wh_return_unused(page, claimed);
  } else {
    wh_fetch_add(&wh_page_at(page)->state, wh_leave_of(top, claimed));
  }
}

/* Makes a block of the padded granules that the caller took from a page's top, and returns where it starts. */
WH_INLINE uint32_t wh_place(uint32_t page, uint32_t start, wh_request request) {
  start += wh_padding(request, start);
  wh_mark_block(page, start, wh_granules(request));
  if (wh_most_padding(request)) wh_return_unused(page, wh_most_padding(request));
  return start;
}

typedef struct wh_survey {
  uint32_t roomy; /* the pages that may hold the size */
  uint32_t busy;  /* the pages that a visitor hides from view */
} wh_survey;

/* Collective. Looks at a group's pages for a hole of `granules`. With `watch`, every later free in the group is
 * reported, and the group's node learns the result. */
WH_FUNCTION wh_survey wh_room_survey(wh_lanes lanes, uint32_t group, uint32_t granules, bool watch);

#endif
