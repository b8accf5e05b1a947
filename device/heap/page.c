#include "heap/page.h"

#include "heap/room.h"
#include "heap/sweep.h"

/* With fewer lanes than this a sweep is slow, so a known hole is better even if it packs worse. */
enum { FEW_LANES = 8, PLENTY = 128 };

WH_INLINE uint32_t leave(wh_lanes lanes, wh_page *page, uint64_t unlock, uint32_t outcome) {
  if (wh_leads(lanes)) wh_fetch_add(&page->state, unlock);
  return outcome;
}

WH_INLINE uint32_t visit(wh_lanes lanes, uint32_t number, wh_request request, wh_effort effort) {
  wh_page *page = wh_page_at(number);
  uint32_t total = wh_sum(lanes, wh_padded(request));
  uint32_t claimed = wh_lesser(total, WH_PAGE_GRANULES + 1);
  uint64_t state = wh_leads(lanes) ? wh_page_enter(number, claimed) : 0;
  wh_sync(lanes);
  state = wh_from_leader64(lanes, state);
  uint32_t used = wh_used(state);
  uint64_t unlock = wh_leave_of(wh_top(state), claimed);
  if (wh_top(state) > WH_PAGE_GRANULES) return leave(lanes, page, unlock, WH_BUSY);
  if (!wh_any(lanes, request && wh_granules(request) + used <= WH_PAGE_GRANULES)) return leave(lanes, page, unlock, WH_NO_ROOM);
  if (!(state & WH_OWNED)) {
    if (!wh_any(lanes, wh_leads(lanes) && wh_page_adopt(number))) return leave(lanes, page, unlock, WH_NO_ROOM);
    wh_sync(lanes);
  }
  if (wh_top(state) + claimed <= WH_PAGE_GRANULES) {
    uint32_t start = wh_top(state) + wh_sum_below(lanes, wh_padded(request));
    return request ? wh_place(number, start, request) : WH_NO_ROOM;
  }

  wh_hole known = 0;
  if (state & WH_SETTLED && (effort == WH_RETRY || (effort == WH_FIRST_TRY && (wh_count_lanes(lanes) < FEW_LANES || used < PLENTY)))) {
    known = (wh_hole)wh_load(&page->note);
  }

  uint64_t note;
  wh_hole mine;
  if (total <= wh_hole_length(known)) {
    uint32_t before = wh_sum_below(lanes, wh_padded(request));
    mine = request ? known + before : WH_NOWHERE;
    note = wh_cut(known, total);
  } else {
    /* Holes inside a word are only of use to blocks of under a word. */
    bool thorough = effort == WH_THOROUGH || wh_greatest(lanes, wh_granules(request)) < WH_WORD_GRANULES;
    wh_findings found = wh_find_holes(lanes, page, request, thorough);
    /* Warps that took granules from the top do not say when their marks have landed. The marks can only fall short
     * of the state, so all have landed if the two agree. */
    uint32_t live = wh_sum(lanes, found.live_granules);
    if (!(state & WH_SETTLED)) {
      if (live != used) return leave(lanes, page, unlock, WH_BUSY);
      unlock += WH_SETTLED;
    }
    mine = wh_share_holes(lanes, &found, request);
    note = wh_join(thorough && !wh_any(lanes, mine != WH_NOWHERE) ? live : 0, found.largest);
  }

  uint32_t start = WH_NO_ROOM;
  if (mine != WH_NOWHERE) {
    start = wh_hole_start(mine) + wh_padding(request, mine);
    wh_mark_block(number, start, wh_granules(request));
  }
  uint32_t placed = wh_sum(lanes, mine != WH_NOWHERE ? wh_granules(request) : 0);
  unlock -= wh_release_of(placed);
  if (wh_leads(lanes)) wh_store(&page->note, note);

  /* Acquires the frees that made the holes, for every lane, and releases the new marks to the next holder. */
  wh_sync(lanes);
  wh_fence();
  wh_sync(lanes);
  if (wh_leads(lanes)) {
    if (WH_RARELY(placed && state & WH_WATCHED)) {
      /* The page is in use again. Spare its later frees the trip up the index. */
      wh_room_grew(number, number);
      wh_fence();
      unlock -= WH_WATCHED;
    }
    wh_fetch_add(&page->state, unlock);
  }
  return start;
}

WH_PRIVATE WH_OUT_OF_LINE uint32_t visit_aligned(wh_lanes lanes, uint32_t page, wh_request request, wh_effort effort) {
  return visit(lanes, page, request, effort);
}

/* Compiled twice, since without padding much of a sweep's arithmetic folds away. */
WH_FUNCTION WH_OUT_OF_LINE uint32_t wh_page_visit(wh_lanes lanes, uint32_t page, wh_request request, wh_effort effort) {
  if (WH_RARELY(wh_any(lanes, wh_most_padding(request) != 0))) return visit_aligned(lanes, page, request, effort);
  return visit(lanes, page, wh_granules(request), effort);
}
