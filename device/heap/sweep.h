/* Fitting a warp's requests into the holes of one page. */
#ifndef WH_HEAP_SWEEP_H
#define WH_HEAP_SWEEP_H

#include "heap/page.h"

/* What one lane finds in its share of a page. */
typedef struct wh_findings {
  wh_hole tightest; /* for its own request, or WH_NOWHERE */
  wh_hole largest;
  uint32_t live_granules;
  uint32_t first_start; /* of the live blocks, or WH_NOWHERE */
  uint32_t reach;       /* the end of the last live block */
} wh_findings;

WH_INLINE bool wh_hole_fits(wh_hole hole, wh_request request) {
  return hole >= (wh_granules(request) + wh_padding(request, hole)) << 16;
}

/* What is left of a hole after a block is cut from its front. */
WH_INLINE wh_hole wh_cut(wh_hole hole, wh_request request) {
  return hole - (wh_granules(request) + wh_padding(request, hole)) * 0xffff;
}

WH_INLINE void wh_consider(wh_findings *found, wh_request request, uint32_t start, uint32_t end) {
  wh_hole hole = wh_hole_between(start, end);
  found->largest = wh_greater(found->largest, hole);
  found->tightest = wh_lesser(found->tightest, wh_hole_fits(hole, request) ? hole : WH_NOWHERE);
}

/* Takes in the word that covers the granules from `base`. Holes that begin and end within it count if `inner`. */
WH_INLINE void wh_read_word(wh_findings *found, wh_request request, uint64_t marks, uint32_t base, bool inner) {
  if (!wh_starts(marks)) return;
  uint32_t covered = wh_covered(marks, wh_starts(marks));
  uint32_t beyond = wh_beyond(marks, covered);
  uint32_t first = base + wh_lowest_bit(covered);
  wh_consider(found, request, wh_lesser(found->reach, first), first);
  found->first_start = wh_lesser(found->first_start, first);
  found->reach = base + wh_highest_bit(covered) + 1 + beyond;
  found->live_granules += wh_count_bits(covered) + beyond;
  if (!inner) return;
  /* Edges alternate: a run of live granules begins, it ends, the next begins. */
  uint32_t edges = covered ^ covered << 1;
  edges &= edges - 1;
  WH_NO_UNROLL
  for (uint32_t rest; (rest = edges & (edges - 1)) != 0; edges = rest & (rest - 1)) {
    wh_consider(found, request, base + wh_lowest_bit(edges), base + wh_lowest_bit(rest));
  }
}

enum { WH_WORDS_IN_FLIGHT = 4 };

/* Collective; the lanes hold the page's lock, so blocks can only disappear. Each lane reads a run of words, and finds
 * the holes that end in it. */
WH_INLINE wh_findings wh_find_holes(wh_lanes lanes, wh_page *page, wh_request request, bool inner) {
  wh_findings found = {WH_NOWHERE, 0, 0, WH_NOWHERE, WH_NOWHERE};
  uint32_t each = wh_rough_quotient(WH_PAGE_WORDS << 12, wh_count_lanes(lanes)) + 2; /* in 4096ths of a word */
  uint32_t end = (wh_rank(lanes) + 1) * each >> 12;
  WH_NO_UNROLL
  for (uint32_t word = wh_rank(lanes) * each >> 12; word < end; word += WH_WORDS_IN_FLIGHT) {
    /* A free takes its block off the state only after, and depending on, its atomic on the marks. Reading them with an
     * atomic too is what guarantees that a block gone from the state is gone from here. */
    uint64_t marks[WH_WORDS_IN_FLIGHT];
    WH_UNROLL
    for (uint32_t n = 0; n < WH_WORDS_IN_FLIGHT; n++)
      marks[n] = word + n < end ? wh_fetch_or(&page->marks[word + n], 0) : 0;
    WH_UNROLL
    for (uint32_t n = 0; n < WH_WORDS_IN_FLIGHT; n++)
      wh_read_word(&found, request, marks[n], (word + n) * WH_WORD_GRANULES, inner);
  }

  bool has_blocks = found.reach != WH_NOWHERE;
  wh_lanes earlier = wh_ballot(lanes, has_blocks) & wh_lanes_below();
  uint32_t earlier_reach = wh_shuffle(lanes, found.reach, wh_last_lane(earlier ? earlier : lanes));
  if (!earlier) earlier_reach = 0;
  if (has_blocks) wh_consider(&found, request, earlier_reach, found.first_start);
  if (wh_leads(lanes)) wh_consider(&found, request, has_blocks ? found.reach : earlier_reach, WH_PAGE_GRANULES);
  return found;
}

/* Collective. Cuts blocks from one hole: the largest that fits, until all the rest do.
 * Returns the hole that this lane's block is cut from, or WH_NOWHERE. */
WH_INLINE wh_hole wh_fill_hole(wh_lanes lanes, wh_hole *hole, wh_request request, uint32_t total) {
  wh_hole mine = WH_NOWHERE;
  uint32_t wanted = wh_padded(request);
  WH_NO_UNROLL
  for (uint32_t largest; total > wh_hole_length(*hole); total = wh_sum(lanes, wanted)) {
    if (wanted > wh_hole_length(*hole)) wanted = 0;
    largest = wh_greatest(lanes, wanted << 8 | wh_lane());
    if (wanted && largest % 256 == wh_lane()) {
      mine = *hole;
      wanted = 0;
    }
    *hole = wh_cut(*hole, largest >> 8);
    if (wanted > wh_hole_length(*hole)) wanted = 0;
  }
  uint32_t before = wh_sum_below(lanes, wanted);
  if (wanted) mine = *hole + before;
  *hole = wh_cut(*hole, total);
  return mine;
}

/* Collective. Each lane takes the tightest hole that it found, which keeps large holes whole. The rest, largest first,
 * pair up with lanes whose largest hole is long enough. Returns the hole that this lane's block is cut from, or
 * WH_NOWHERE, and leaves in `found` what remains of the largest. */
WH_INLINE wh_hole wh_share_holes(wh_lanes lanes, wh_findings *found, wh_request request) {
  wh_hole mine = request ? found->tightest : WH_NOWHERE;
  wh_hole offer = mine == found->largest ? wh_cut(mine, request) : found->largest;
  uint32_t wanted = mine == WH_NOWHERE ? wh_padded(request) : 0;
  WH_NO_UNROLL
  for (;;) {
    found->largest = wh_greatest(lanes, offer);
    if (wanted > wh_hole_length(found->largest)) wanted = 0;
    uint32_t most = wh_greatest(lanes, wanted);
    if (!most) return mine;
    bool takes = wanted > most / 2; /* then its own offer is too short, or it would have had a tightest hole */
    bool gives = wh_hole_length(offer) >= most;
    wh_lanes takers = wh_ballot(lanes, takes);
    wh_lanes givers = wh_ballot(lanes, gives);
    uint32_t pair = wh_rank(takes ? takers : givers);
    bool paired = (takes || gives) && pair < wh_count_lanes(takes ? givers : takers);
    wh_lanes partners = wh_match(lanes, paired ? pair : WH_NOWHERE) ^ wh_this_lane();
    uint32_t theirs = wh_shuffle(lanes, takes ? wanted : offer, paired ? wh_last_lane(partners) : wh_lane());
    if (paired && takes) {
      mine = theirs;
      wanted = 0;
    }
    if (paired && gives) offer = wh_cut(offer, theirs);
  }
}

#endif
