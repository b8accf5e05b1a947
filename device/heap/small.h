/* Blocks of up to a page. The fast paths are inline and make no call, so that they need few registers: when they
 * cannot finish, they say where they stopped, and the caller goes on out of line. */
#ifndef WH_HEAP_SMALL_H
#define WH_HEAP_SMALL_H

#include "heap/cursor.h"
#include "heap/room.h"

/* What is left to do when lanes leave the fast path, which they do together. It is packed, since with more arguments
 * malloc stores more registers to local memory. */
typedef struct wh_detour {
  wh_lanes lanes;
  wh_step step;   /* with the position that they moved their cursor to */
  uint32_t page;  /* that this lane entered, or WH_NOWHERE if they stopped at the cursor */
  uint32_t found; /* the top there, with WH_OWNED flipped; or the position that the cursor had */
  uint32_t part;  /* of the claim in that page: this lane's offset << 8 | the leader */
  uint32_t signs; /* for a review, with WH_REVIEW_DUE; or zero */
} wh_detour;

constexpr uint32_t WH_REVIEW_DUE = 0x80000000U;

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

/* A block goes to the page that its position on the cursor falls in, so the last one could overflow the page.
 * Stretching sizes by at least page / (page - slack) leaves room for one of up to `slack` granules. */
WH_INLINE void wh_stretch_batch(wh_batch *batch, uint32_t slack) {
  batch->slack = slack;
  batch->stretch = 1024 + slack + (slack * slack >> 9);
  batch->advance = (batch->total * batch->stretch >> 10) + 1;
}

/* Collective. Padded blocks count one more: they do not lie side by side, so their batch is never uniform. */
WH_INLINE uint32_t wh_largest_in(wh_lanes lanes, wh_request request) {
  return wh_greatest(lanes, wh_padded(request) + (wh_most_padding(request) != 0));
}

/* Other warps' blocks land in the same pages, so it allows for some of 512 B, and of 4 KiB unless several lanes agree
 * on a size. Powers of two fill a page exactly. */
WH_INLINE wh_batch wh_planned(uint32_t total, uint32_t largest, bool uniform) {
  wh_batch batch = {total, 0, 0, 0, uniform, !uniform && largest > WH_MEDIUM_GRANULES};
  if (!uniform) {
    wh_stretch_batch(&batch, WH_MEDIUM_GRANULES);
    if (WH_RARELY(batch.awkward)) batch.advance = wh_tickets_for(total) * WH_PAGE_GRANULES;
  } else if ((total != largest) & (largest <= 32 || !(largest & (largest - 1)))) {
    wh_stretch_batch(&batch, 32);
  } else {
    uint32_t least = total == largest ? WH_MEDIUM_GRANULES : 0;
    wh_stretch_batch(&batch, wh_lesser(wh_greater(largest, least), WH_BIG_GRANULES));
  }
  return batch;
}

/* Collective. Each leader claims granules from its page's top. Returns the top that this lane's leader found, which is
 * huge if the page is not owned. */
WH_INLINE uint32_t wh_claim_top(wh_lanes lanes, uint32_t leader, bool leads, uint32_t page, uint32_t granules) {
  uint32_t state = leads ? (uint32_t)wh_page_enter(page, granules) : 0;
  wh_sync(lanes); /* passes on what the leaders acquired */
  return (wh_shuffle(lanes, state, leader) ^ WH_OWNED) & (WH_OWNED | WH_TOP_MASK);
}

WH_INLINE uint32_t wh_page_under(uint32_t column, uint32_t position, bool wraps) {
  uint32_t row = position / WH_PAGE_GRANULES;
  return wh_page_in_column(column, wraps ? wh_lesser(row, row - wh_the_heap.rows) : row);
}

/* Collective. Places a batch that has the positions from `first` to `step`, in one round trip to the tops of the pages
 * there. `before` is this lane's offset in it. If it `wraps`, positions past the column's end start at its bottom. */
WH_INLINE bool wh_bump(wh_lanes lanes, uint32_t leader, wh_batch batch, uint32_t first, wh_step step, bool wraps,
                       uint32_t before, wh_request request, void **block, wh_detour *detour) {
  uint32_t lane = wh_lane();
  uint32_t size = wh_padded(request);
  wh_detour way = {lanes, step, 0, 0, 0, 0};
  uint32_t claimed = batch.total;
  bool stops;
  if ((first ^ step.position) < WH_PAGE_GRANULES) {
    way.page = wh_page_under(step.course, first, wraps);
    way.found = wh_claim_top(lanes, leader, leader == lane, way.page, claimed);
    stops = way.found + claimed > WH_PAGE_GRANULES;
  } else {
    uint32_t row = step.position / WH_PAGE_GRANULES;
    bool is_due = !wraps && wh_review_is_due(first, step.position);
    uint32_t position = first + (batch.total <= batch.slack ? 0 : before * batch.stretch >> 10);
    wh_lanes sharers = wh_match(lanes, position / WH_PAGE_GRANULES);
    leader = wh_last_lane(sharers);
    /* The collectives name all the lanes: hardware runs them one mask at a time. */
    before = batch.uniform ? wh_rank(sharers) * size : before - wh_shuffle(lanes, before, wh_first_lane(sharers));
    claimed = batch.uniform ? wh_count_lanes(sharers) * size : before + size;
    way.page = wh_page_under(step.course, position, wraps);
    uint64_t sample = WH_RARELY(is_due) ? wh_sample(step.course, row, wh_rank(lanes)) : 0; /* before the acquire */
    way.found = wh_claim_top(lanes, leader, leader == lane, way.page, claimed);
    stops = wh_any(lanes, way.found + claimed > WH_PAGE_GRANULES);
    if (WH_RARELY(is_due)) {
      uint32_t signs = wh_signs_in(sample, row, wh_rank(lanes), false);
      if (wh_any(lanes, signs != 0) || wh_count_lanes(lanes) < WH_SAMPLES) {
        way.signs = WH_REVIEW_DUE | signs;
        stops = true;
      }
    }
  }
  if (WH_RARELY(stops)) {
    way.part = before << 8 | leader;
    *detour = way;
    return false;
  }
  uint32_t start = way.found + before;
  if (batch.uniform) {
    wh_mark_in_row(lanes, way.page, start, size, before, claimed - before);
  } else {
    start = wh_place(way.page, start, request);
  }
  *block = wh_address(way.page, start);
  return true;
}

/* Collective. The first round trip is to the warp's cursor. */
WH_INLINE bool wh_step_and_bump(wh_lanes lanes, wh_batch batch, wh_request request, void **block, wh_detour *detour) {
  uint32_t leader = wh_last_lane(lanes);
  uint32_t home = wh_home();
  uint64_t cursor = leader == wh_lane() ? wh_begin_step(home, batch.advance, wh_tickets_for(batch.total)) : 0;
  uint32_t before = batch.uniform ? wh_rank(lanes) * wh_padded(request) : wh_sum_below(lanes, wh_padded(request));
  wh_step step = wh_end_step(lanes, leader, home, cursor);
  uint32_t first = step.position;
  step.position += batch.advance;
  if (!WH_RARELY(wh_cursor_sweeps(step.position) || batch.awkward))
    return wh_bump(lanes, leader, batch, first, step, false, before, request, block, detour);
  wh_detour at_cursor = {lanes, step, WH_NOWHERE, first, 0, 0};
  *detour = at_cursor;
  return false;
}

/* Any lanes, each with its own request. Compiled twice, since each kind of batch needs only part of the arithmetic. */
WH_INLINE bool wh_small_try(wh_request request, void **block, wh_detour *detour) {
  wh_lanes lanes = wh_active_lanes();
  uint32_t total = wh_sum(lanes, wh_padded(request));
  uint32_t largest = wh_largest_in(lanes, request);
  return total == largest * wh_count_lanes(lanes)
             ? wh_step_and_bump(lanes, wh_planned(total, largest, true), request, block, detour)
             : wh_step_and_bump(lanes, wh_planned(total, largest, false), request, block, detour);
}

/* Collective; each lane has a granule-aligned offset into the heap. The first step of a free: strikes off the small
 * block there and returns its granules; where none starts it changes nothing and returns zero. Either way the lanes'
 * earlier accesses are released. */
WH_INLINE uint32_t wh_small_unmark(wh_lanes lanes, uint64_t offset) {
  wh_sync(lanes); /* so that the leader's fence covers the lanes that it acts for */
  wh_fence();
  uint32_t start = 1U << wh_index_in_word(wh_granule_of(offset));
  uint64_t *word = wh_marks_at(wh_page_of(offset), wh_granule_of(offset));
  return wh_block_granules(wh_fetch_and(word, wh_join(~(start << (WH_STARTS_SHIFT - 32)), ~0U)), start);
}

/* Collective. The second step lets others have the granules. A lane must pass on the news that it gets, as for
 * wh_page_release. It may act for others, whose frees are done only then. */
WH_INLINE uint32_t wh_small_release(wh_lanes lanes, uint64_t offset, uint32_t granules) {
  uint32_t page = wh_page_of(offset);
  uint32_t leader = wh_last_lane(lanes);
  bool with_leader = page == wh_shuffle(lanes, page, leader);
  uint32_t together = wh_sum(lanes, with_leader ? granules : 0);
  uint32_t released = leader == wh_lane() ? together : with_leader ? 0 : granules;
  return released ? wh_page_release(page, released) : 0;
}

#endif
