/* Blocks of up to a page. The fast paths are inline and make no call, so that they need few registers: when they
 * cannot finish, they say where they stopped, and the caller goes on out of line. */
#ifndef WH_HEAP_SMALL_H
#define WH_HEAP_SMALL_H

#include "heap/cursor.h"
#include "heap/room.h"

/* Where a group of lanes left the fast path. */
typedef struct wh_detour {
  wh_lanes lanes;
  uint32_t page; /* that they entered, or WH_NOWHERE if they stopped at the cursor */
  uint32_t spot; /* in a page: this lane's offset in the claim. At the cursor: the leader's `home` */
  uint64_t seen; /* by the leader: the page's state, or the cursor, before its atomic */
} wh_detour;

/* Collective. Finishes what wh_small_try began. NULL if no page has room. */
WH_FUNCTION void *wh_small_resume(wh_detour detour, wh_request request);

/* Collective. Looks everywhere, starting near `page`. Lanes without a request help, and get NULL. */
WH_FUNCTION void *wh_small_search(wh_lanes lanes, uint32_t page, wh_request request);

/* What a warp asks of its cursor. */
typedef struct wh_batch {
  uint32_t total;
  uint32_t slack;   /* the granules that may spill over a page's end on the cursor */
  uint32_t stretch; /* in 1024ths */
  uint32_t advance;
  bool uniform;
  bool awkward; /* medium blocks among others: stretching would leave pages half empty, so the lanes pack each page */
} wh_batch;

/* Lanes that visit pages do so in up to four groups, each with a ticket. */
WH_INLINE uint32_t wh_tickets_for(uint32_t total) { return wh_lesser(total / WH_PAGE_GRANULES, 3) + 1; }

/* A block goes to the page that its position on the cursor falls in, so the last one could overflow the page.
 * Stretching sizes by at least page / (page - slack) leaves room for one of up to `slack` granules. */
WH_INLINE void wh_stretch_batch(wh_batch *batch, uint32_t slack) {
  batch->slack = slack;
  batch->stretch = 1024 + slack + (slack * slack >> 9);
  batch->advance = (batch->total * batch->stretch >> 10) + 1;
}

/* Collective. Other warps' blocks land in the same pages, so it allows for some of 512 B, and of 4 KiB unless several
 * lanes agree on a size. Powers of two fill a page exactly. */
WH_INLINE wh_batch wh_batch_of(wh_lanes lanes, wh_request request) {
  wh_batch batch;
  uint32_t size = wh_padded(request);
  batch.total = wh_sum(lanes, size);
  /* Padded blocks do not lie side by side, so they never count as uniform. */
  uint32_t largest = wh_greatest(lanes, wh_most_padding(request) ? size + 1 : size);
  batch.uniform = batch.total == largest * wh_count_lanes(lanes);
  batch.awkward = false;
  if (batch.uniform & (batch.total != size) & (size <= 32 || !(size & (size - 1)))) {
    wh_stretch_batch(&batch, 32);
  } else if (batch.uniform) {
    wh_stretch_batch(&batch,
                     wh_lesser(wh_greater(size, batch.total == size ? WH_MEDIUM_GRANULES : 0), WH_BIG_GRANULES));
  } else {
    wh_stretch_batch(&batch, WH_MEDIUM_GRANULES);
    batch.awkward = largest > WH_MEDIUM_GRANULES;
    if (batch.awkward) batch.advance = wh_tickets_for(batch.total) * WH_PAGE_GRANULES;
  }
  return batch;
}

/* Collective. Takes granules from the tops of the pages under the batch, which begins at position `first`. */
WH_INLINE bool wh_small_bump(wh_lanes lanes, wh_batch batch, uint32_t column, uint32_t first, wh_request request,
                             void **block, wh_detour *detour) {
  uint32_t size = wh_padded(request);
  uint32_t before = batch.uniform ? wh_rank(lanes) * size : wh_sum_below(lanes, size);
  wh_lanes sharers = lanes;
  if (batch.total > batch.slack) {
    first += before * batch.stretch >> 10;
    sharers = wh_match(lanes, first / WH_PAGE_GRANULES);
    /* The collectives name all the lanes: hardware runs them one mask at a time. */
    before -= wh_shuffle(lanes, before, wh_first_lane(sharers));
  }
  uint32_t page = wh_page_in_column(column, first / WH_PAGE_GRANULES);
  uint32_t leader = wh_last_lane(sharers);
  uint32_t state = 0;
  if (leader == wh_lane()) state = (uint32_t)wh_page_enter(page, before + size);
  wh_sync(lanes);                                               /* passes on what the leaders acquired */
  uint32_t top = (state ^ WH_OWNED) & (WH_OWNED | WH_TOP_MASK); /* huge if the page is not owned */
  uint32_t end = wh_shuffle(lanes, top + before + size, leader);
  top = wh_shuffle(lanes, top, leader);
  if (WH_RARELY(end > WH_PAGE_GRANULES)) {
    wh_detour in_page = {sharers, page, before, state};
    *detour = in_page;
    return false;
  }
  uint32_t start = top + before + wh_padding(request, top + before);
  /* A lane knows its neighbours only if all are alike. */
  wh_mark_in_row(sharers, page, start, wh_granules(request), batch.uniform ? before : 0,
                 batch.uniform ? end - start : wh_granules(request));
  wh_return_padding(page, request);
  *block = wh_address(page, start);
  return true;
}

/* Any lanes, each with its own request. Two round trips for the warp: one to its cursor, one to the pages. */
WH_INLINE bool wh_small_try(wh_request request, void **block, wh_detour *detour) {
  wh_lanes lanes = wh_active_lanes();
  uint32_t leader = wh_last_lane(lanes);
  uint32_t home = wh_spread();
  wh_batch batch = wh_batch_of(lanes, request);
  uint64_t cursor = 0;
  if (leader == wh_lane()) cursor = wh_cursor_step(home, batch.advance, wh_tickets_for(batch.total));
  uint32_t first = wh_shuffle(lanes, (uint32_t)cursor, leader);
  uint32_t column = wh_shuffle(lanes, wh_column(home, cursor), leader);
  if (WH_RARELY(wh_cursor_sweeps(first + batch.advance) || wh_review_is_due(first, first + batch.advance) ||
                batch.awkward)) {
    wh_detour at_cursor = {lanes, WH_NOWHERE, home, cursor};
    *detour = at_cursor;
    return false;
  }
  return wh_small_bump(lanes, batch, column, first, request, block, detour);
}

/* Collective; each lane has a granule-aligned offset into the heap. Frees the small block there and returns its
 * granules; where none starts it changes nothing and returns zero. Either way the lanes' earlier accesses are released.
 * A lane must pass on any `news`, as for wh_page_release. It may act for others, whose frees are done only then. */
WH_INLINE uint32_t wh_small_give(wh_lanes lanes, uint64_t offset, uint32_t *news) {
  wh_sync(lanes); /* so that the leader's fence covers the lanes that it acts for */
  wh_fence();
  uint32_t page = wh_page_of(offset);
  uint32_t start = 1U << wh_index_in_word(wh_granule_of(offset));
  uint64_t marks =
      wh_fetch_and(wh_marks_at(page, wh_granule_of(offset)), wh_join(~(start << (WH_STARTS_SHIFT - 32)), ~0U));
  uint32_t leader = wh_last_lane(lanes);
  bool with_leader = page == wh_shuffle(lanes, page, leader);
  uint32_t granules = wh_block_granules(marks, start);

  uint32_t together = wh_sum(lanes, with_leader ? granules : 0);
  uint32_t released = leader == wh_lane() ? together : with_leader ? 0 : granules;
  *news = released ? wh_page_release(page, released) : 0;
  return granules;
}

#endif
