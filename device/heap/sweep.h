/* Fitting a warp's requests into the holes of one page. */
#ifndef WH_HEAP_SWEEP_H
#define WH_HEAP_SWEEP_H

#include "heap/page.h"

/* length << 16 | start, so that holes compare by length. */
typedef uint32_t wh_hole;
WH_INLINE uint32_t wh_hole_length(wh_hole hole) { return hole >> 16; }
WH_INLINE uint32_t wh_hole_start(wh_hole hole) { return hole & 0xffff; }

/* What one lane finds in its share of a page. */
typedef struct wh_findings {
  wh_hole tightest; /* for its own request, or WH_NOWHERE */
  wh_hole largest;
  uint32_t live_granules;
} wh_findings;

WH_INLINE bool wh_hole_fits(wh_hole hole, wh_request request) {
  return wh_hole_length(hole) >= wh_granules(request) + wh_padding(request, hole);
}

WH_INLINE void wh_consider(wh_findings *found, wh_request request, uint32_t start, uint32_t end) {
  wh_hole hole = (end - start) << 16 | start;
  found->largest = wh_greater(found->largest, hole);
  if (wh_hole_fits(hole, request)) found->tightest = wh_lesser(found->tightest, hole);
}

/* Collective; the lanes hold the page's lock, so blocks can only disappear. Each lane reads a run of words and finds
 * the holes that end in it. */
WH_INLINE wh_findings wh_find_holes(wh_lanes lanes, uint32_t page, wh_request request) {
  /* A block that starts just past the page ends the last hole. */
  const uint32_t past_page = 1U << WH_PAGE_GRANULES % WH_WORD_GRANULES;
  uint32_t share = (WH_PAGE_WORDS << 16) / wh_count_lanes(lanes) + 1;
  uint32_t word = wh_rank(lanes) * share >> 16;
  uint32_t end = (wh_rank(lanes) + 1) * share >> 16;
  uint64_t *words = wh_page_at(page)->marks;
  wh_findings found = {WH_NOWHERE, 0, 0};
  uint32_t first_start = 0;
  uint32_t reach = 0; /* of the last live block so far */

  /* A free takes its block off the state only after, and depending on, its atomic on the marks. Reading them with
   * an atomic too is what guarantees that a block gone from the state is gone from here. */
  uint64_t next = word < end ? wh_fetch_or(&words[word], 0) : 0;
  WH_NO_UNROLL
  for (; word < end; word++) {
    uint64_t marks = next;
    if (word + 1 < end) next = wh_fetch_or(&words[word + 1], 0);
    if (word == WH_PAGE_WORDS - 1) marks |= (uint64_t)past_page << WH_WORD_GRANULES | past_page;
    uint32_t starts = wh_starts(marks);
    if (!starts) continue;
    uint32_t base = word * WH_WORD_GRANULES;
    uint32_t covered = wh_covered(marks, starts);
    uint32_t beyond = wh_beyond(marks, covered);
    found.live_granules += wh_count_bits(covered) + beyond;
    /* Edges alternate: a run of live granules begins, it ends, the next begins. */
    uint32_t edges = covered ^ covered << 1;
    uint32_t last = wh_highest_bit(edges);
    uint32_t first = base + wh_lowest_bit(edges);
    if (reach) {
      wh_consider(&found, request, reach, first);
    } else {
      first_start = first;
    }
    reach = base + last + beyond;
    for (edges = (edges & (edges - 1)) ^ 1U << last; edges;) {
      uint32_t rest = edges & (edges - 1);
      wh_consider(&found, request, base + wh_lowest_bit(edges), base + wh_lowest_bit(rest));
      edges = rest & (rest - 1);
    }
  }

  wh_lanes earlier = wh_ballot(lanes, reach != 0) & wh_lanes_below();
  uint32_t earlier_reach = wh_shuffle(lanes, reach, earlier ? wh_last_lane(earlier) : wh_lane());
  if (reach) wh_consider(&found, request, earlier ? earlier_reach : 0, first_start);
  if (wh_leads(lanes)) found.live_granules--;
  return found;
}

/* Cuts a block from the front of a hole that fits it, and returns where it starts. */
WH_INLINE uint32_t wh_cut(wh_hole *hole, wh_request request) {
  uint32_t start = wh_hole_start(*hole) + wh_padding(request, *hole);
  uint32_t taken = start + wh_granules(request) - wh_hole_start(*hole);
  *hole += taken - (taken << 16);
  return start;
}

/* Collective. Each lane takes the tightest hole that it found, which keeps large holes whole. Then the lanes pass
 * their largest holes round, until all are served or each has seen every one. */
WH_INLINE uint32_t wh_share_holes(wh_lanes lanes, wh_findings found, wh_request request) {
  uint32_t start = WH_NO_ROOM;
  wh_hole offer = found.largest;
  if (request && found.tightest != WH_NOWHERE) {
    bool same = found.tightest == offer;
    start = wh_cut(&found.tightest, request);
    if (same) offer = found.tightest;
    request = 0;
  }
  wh_lanes below = lanes & wh_lanes_below();
  uint32_t neighbour = wh_last_lane(below ? below : lanes);
  WH_NO_UNROLL
  for (uint32_t turns = wh_count_lanes(lanes); turns > 1 && wh_any(lanes, request != 0); turns--) {
    offer = wh_shuffle(lanes, offer, neighbour);
    if (request && wh_hole_fits(offer, request)) {
      start = wh_cut(&offer, request);
      request = 0;
    }
  }
  return start;
}

#endif
