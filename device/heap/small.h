/* Blocks of up to a page. The fast paths are inline and make no call, so that they need few registers: when they
 * cannot finish, they say where they stopped, and the caller goes on out of line. */
#ifndef WH_HEAP_SMALL_H
#define WH_HEAP_SMALL_H

#include "heap/cursor.h"
#include "heap/room.h"

/* What is left to do when lanes leave the fast path. */
typedef struct wh_detour {
  wh_lanes lanes;   /* all of them, if they stopped at the cursor or must review it; else none */
  uint32_t home;    /* the leader's */
  uint64_t cursor;  /* as the leader found it; or as it left it, for a review */
  uint32_t page;    /* that this lane entered, or WH_NOWHERE */
  wh_lanes sharers; /* of the claim there, or none if this lane has its block */
  uint32_t top;     /* that they found, with WH_OWNED flipped */
  uint32_t spot;    /* this lane's offset in the claim, or its block's in the page */
  uint64_t sample;  /* for a review */
} wh_detour;

/* Collective. Finishes what wh_small_try began. NULL if no page has room. */
WH_FUNCTION void *wh_small_resume(wh_detour detour, wh_request request);

/* Collective. Looks everywhere, starting near `page`. Lanes without a request help, and get NULL. */
WH_FUNCTION void *wh_small_search(wh_lanes lanes, uint32_t page, wh_request request);

/* What a warp asks of its cursor. */
typedef struct wh_batch {
  uint32_t total, largest;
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

/* Collective. */
WH_INLINE wh_batch wh_batch_of(wh_lanes lanes, wh_request request) {
  uint32_t size = wh_padded(request);
  wh_batch batch = {wh_sum(lanes, size), 0, 0, 0, 0, false, false};
  /* Padded blocks do not lie side by side, so they never count as uniform. */
  batch.largest = wh_greatest(lanes, wh_most_padding(request) ? size + 1 : size);
  batch.uniform = batch.total == batch.largest * wh_count_lanes(lanes);
  return batch;
}

/* Other warps' blocks land in the same pages, so it allows for some of 512 B, and of 4 KiB unless several lanes agree
 * on a size. Powers of two fill a page exactly. */
WH_INLINE wh_batch wh_planned(wh_batch batch, bool uniform) {
  uint32_t size = batch.largest;
  batch.uniform = uniform;
  if (!uniform) {
    wh_stretch_batch(&batch, WH_MEDIUM_GRANULES);
    batch.awkward = size > WH_MEDIUM_GRANULES;
    if (WH_RARELY(batch.awkward)) batch.advance = wh_tickets_for(batch.total) * WH_PAGE_GRANULES;
  } else if ((batch.total != size) & (size <= 32 || !(size & (size - 1)))) {
    wh_stretch_batch(&batch, 32);
  } else {
    uint32_t least = batch.total == size ? WH_MEDIUM_GRANULES : 0;
    wh_stretch_batch(&batch, wh_lesser(wh_greater(size, least), WH_BIG_GRANULES));
  }
  return batch;
}

/* Collective. Two round trips for the warp: one to its cursor, one to the tops of the pages under the batch. */
WH_INLINE bool wh_small_bump(wh_lanes lanes, wh_batch batch, wh_request request, void **block, wh_detour *detour) {
  uint32_t lane = wh_lane();
  uint32_t leader = wh_last_lane(lanes);
  uint32_t home = wh_spread();
  uint64_t cursor = 0;
  if (leader == lane) cursor = wh_cursor_step(home, batch.advance, wh_tickets_for(batch.total));
  uint32_t size = wh_padded(request);
  uint32_t before = batch.uniform ? wh_rank(lanes) * size : wh_sum_below(lanes, size);
  uint32_t first = wh_shuffle(lanes, (uint32_t)cursor, leader);
  uint32_t column = wh_shuffle(lanes, wh_column(home, cursor), leader);
  uint32_t last = first + batch.advance;
  wh_detour way = {lanes, home, cursor, WH_NOWHERE, 0, 0, 0, 0};
  *detour = way;
  if (WH_RARELY(wh_cursor_sweeps(last) || batch.awkward)) return false;

  wh_lanes sharers = lanes;
  uint32_t position = first;
  wh_lanes reviewers = 0;
  uint64_t sample = 0;
  if ((first ^ last) >= WH_PAGE_GRANULES) {
    if (WH_RARELY(wh_review_is_due(first, last))) {
      reviewers = lanes;
      sample =
          wh_sample(column, last / WH_PAGE_GRANULES, wh_rank(lanes)); /* before the acquire, which holds loads up */
    }
    position += before * batch.stretch >> 10;
    if (batch.total <= batch.slack) position = first;
    sharers = wh_match(lanes, position / WH_PAGE_GRANULES);
    leader = wh_last_lane(sharers);
    /* The collectives name all the lanes: hardware runs them one mask at a time. */
    before = batch.uniform ? wh_rank(sharers) * size : before - wh_shuffle(lanes, before, wh_first_lane(sharers));
  }
  uint32_t page = wh_page_in_column(column, position / WH_PAGE_GRANULES);
  uint32_t state = 0;
  if (leader == lane) state = (uint32_t)wh_page_enter(page, before + size);
  wh_sync(lanes);                                               /* passes on what the leaders acquired */
  uint32_t top = (state ^ WH_OWNED) & (WH_OWNED | WH_TOP_MASK); /* huge if the page is not owned */
  uint32_t end = wh_shuffle(lanes, top + before + size, leader);
  top = wh_shuffle(lanes, top, leader);
  wh_detour in_page = {reviewers, home, wh_join(wh_high_half(cursor), last), page, sharers, top, before, sample};
  *detour = in_page;
  if (WH_RARELY(end > WH_PAGE_GRANULES)) return false;
  uint32_t start = top + before + wh_padding(request, top + before);
  /* A lane knows its neighbours only if all are alike. */
  wh_mark_in_row(sharers, page, start, wh_granules(request), batch.uniform ? before : 0,
                 batch.uniform ? end - start : wh_granules(request));
  wh_return_padding(page, request);
  *block = wh_address(page, start);
  detour->sharers = 0;
  detour->spot = start;
  return !reviewers;
}

/* Any lanes, each with its own request. Compiled twice, since each kind of batch needs only part of the arithmetic. */
WH_INLINE bool wh_small_try(wh_request request, void **block, wh_detour *detour) {
  wh_lanes lanes = wh_active_lanes();
  wh_batch batch = wh_batch_of(lanes, request);
  return batch.uniform ? wh_small_bump(lanes, wh_planned(batch, true), request, block, detour)
                       : wh_small_bump(lanes, wh_planned(batch, false), request, block, detour);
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
