#include "heap/page.h"

#include "heap/room.h"
#include "heap/sweep.h"

enum {
  /* With so few lanes a sweep is slow, and in so empty a page packing hardly matters. Then a known hole will do. */
  FEW_LANES = 8,
  NEARLY_EMPTY = WH_PAGE_GRANULES / 8,
};

typedef struct visit {
  wh_lanes lanes;
  uint32_t number;
  uint64_t state;  /* before the claim */
  uint64_t unlock; /* what to add to the state on leaving */
  uint64_t note;
} visit;

WH_INLINE uint32_t leave(const visit *v, uint32_t outcome) {
  if (wh_leads(v->lanes)) wh_fetch_add(&wh_page_at(v->number)->state, v->unlock);
  return outcome;
}

/* Whether the lanes may use a page that they hold or could bump. Adopts it if need be. */
WH_INLINE bool is_usable(const visit *v, wh_request request, wh_effort effort) {
  bool welcome = effort == WH_THOROUGH || !wh_shuts_out(v->state, wh_granules(request));
  if (!wh_any(v->lanes, request && welcome && wh_granules(request) + wh_used(v->state) <= WH_PAGE_GRANULES))
    return false;
  if (v->state & WH_OWNED) return true;
  bool adopted = wh_leads(v->lanes) && wh_page_adopt(v->number);
  wh_sync(v->lanes);
  return wh_any(v->lanes, adopted);
}

/* Returns false if the page's marks cannot be trusted yet. */
WH_INLINE bool sweep(visit *v, wh_request request, uint32_t largest, wh_effort effort, wh_hole *mine) {
  /* Holes inside a word are of use only to blocks of under a word. */
  bool inner = effort == WH_THOROUGH || largest < WH_WORD_GRANULES;
  wh_findings found = wh_find_holes(v->lanes, wh_page_at(v->number), request, inner);
  uint32_t live = wh_sum(v->lanes, found.live_granules);
  /* Warps that took granules from the top do not say when their marks have landed, and a free clears its mark before
   * it reaches the state. The marks can only fall short of the state, so neither is under way if the two agree. Then
   * no granule is counted twice, and entering the page has acquired every free that made a hole. */
  if (live != wh_used(v->state)) return false;
  *mine = wh_share_holes(v->lanes, &found, request);
  bool exact = !wh_any(v->lanes, *mine != WH_NOWHERE) && (inner || wh_hole_length(found.largest) >= WH_WORD_GRANULES);
  v->note = wh_join(exact ? live : 0, found.largest);
  return true;
}

/* Marks the blocks that were cut from holes, and unlocks the page, which is now settled. */
WH_INLINE uint32_t settle(visit *v, wh_hole mine, wh_request request, bool has_big) {
  uint32_t start = WH_NO_ROOM;
  if (mine != WH_NOWHERE) {
    start = wh_hole_start(mine) + wh_padding(request, mine);
    wh_mark_block(v->number, start, wh_granules(request));
  }
  if (wh_leads(v->lanes)) wh_store(&wh_page_at(v->number)->note, v->note);
  uint32_t placed = wh_sum(v->lanes, mine != WH_NOWHERE ? wh_granules(request) : 0);
  bool reserves = has_big && placed > WH_BIG_GRANULES;
  if (reserves && wh_leads(v->lanes)) wh_fetch_or(&wh_page_at(v->number)->state, WH_RESERVED);
  v->unlock += wh_join(0U - placed, WH_SETTLED & ~(uint32_t)v->state);
  if (!reserves && !(v->state & WH_SETTLED)) v->unlock -= v->state & WH_RESERVED;

  /* Releases the new marks, and the frees that made the noted hole, to the next holder. */
  wh_sync(v->lanes);
  wh_fence();
  if (WH_RARELY(v->state & WH_WATCHED) && placed && wh_leads(v->lanes)) {
    /* The page is in use again. Spare its later frees the trip up the index. */
    wh_room_grew(v->number, v->number);
    wh_fence();
    v->unlock -= WH_WATCHED;
  }
  leave(v, start);
  wh_sync(v->lanes); /* a free that overtook the unlock could empty the page, and the next visitor would rewind it */
  return start;
}

WH_INLINE uint32_t visit_page(wh_lanes lanes, uint32_t number, wh_request request, wh_effort effort) {
  uint32_t total = wh_sum(lanes, wh_padded(request));
  uint32_t largest = wh_greatest(lanes, wh_granules(request));
  /* A big block takes the lock even in an empty page, to reserve it. */
  uint32_t claimed = largest > WH_BIG_GRANULES ? WH_PAGE_GRANULES + 1 : wh_lesser(total, WH_PAGE_GRANULES + 1);
  visit v = {lanes, number, wh_leads(lanes) ? wh_page_enter(number, claimed) : 0, 0, 0};
  wh_sync(lanes);
  v.state = wh_from_leader64(lanes, v.state);
  uint32_t top = wh_top(v.state);
  uint32_t used = wh_used(v.state);
  v.unlock = wh_leave_of(top, claimed);
  if (top > WH_PAGE_GRANULES) return leave(&v, WH_BUSY);
  if (((uint32_t)v.state & (WH_OWNED | WH_RESERVED)) != WH_OWNED || largest + used > WH_PAGE_GRANULES) {
    if (!is_usable(&v, request, effort)) return leave(&v, WH_NO_ROOM);
  }
  if (top + claimed <= WH_PAGE_GRANULES) {
    uint32_t start = top + wh_sum_below(lanes, wh_padded(request));
    return request ? wh_place(number, start, request) : WH_NO_ROOM;
  }

  wh_hole mine = WH_NOWHERE;
  bool fill = false;
  wh_hole known = 0;
  if (effort == WH_RETRY || (effort == WH_FIRST_TRY && (used < NEARLY_EMPTY || wh_count_lanes(lanes) < FEW_LANES))) {
    known = wh_known_hole(v.state, used ? wh_load(&wh_page_at(number)->note) : 0);
    fill = !used || (v.state & WH_SETTLED && total <= wh_hole_length(known));
  }
  if (fill) {
    mine = wh_fill_hole(lanes, &known, request, total);
    v.note = known;
  } else if (!sweep(&v, request, largest, effort, &mine)) {
    return leave(&v, WH_BUSY);
  }
  return settle(&v, mine, request, largest > WH_BIG_GRANULES);
}

WH_PRIVATE WH_OUT_OF_LINE uint32_t visit_aligned(wh_lanes lanes, uint32_t page, wh_request request, wh_effort effort) {
  return visit_page(lanes, page, request, effort);
}

/* Compiled twice, since without padding much of a sweep's arithmetic folds away. */
WH_FUNCTION WH_OUT_OF_LINE uint32_t wh_page_visit(wh_lanes lanes, uint32_t page, wh_request request, wh_effort effort) {
  if (WH_RARELY(wh_any(lanes, wh_most_padding(request) != 0))) return visit_aligned(lanes, page, request, effort);
  return visit_page(lanes, page, wh_granules(request), effort);
}
