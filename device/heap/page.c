#include "heap/page.h"

#include "heap/room.h"
#include "heap/sweep.h"

/* Collective; the lanes hold the lock. `unlock` is what to add to the state to leave the page as it was. */
WH_INLINE uint32_t sweep(wh_lanes lanes, uint32_t page, uint64_t state, uint64_t unlock, wh_request request) {
  wh_findings found = wh_find_holes(lanes, page, request);
  wh_page *header = wh_page_at(page);
  if (!(state & WH_SETTLED)) {
    /* Warps that took granules from the top do not say when their marks have landed. The marks can only fall short
     * of the state, so all have landed if the two agree. */
    if (wh_sum(lanes, found.live_granules) != wh_used(state)) {
      if (wh_leads(lanes)) wh_fetch_add(&header->state, unlock);
      return WH_BUSY;
    }
    unlock += WH_SETTLED;
  }

  uint32_t start = wh_share_holes(lanes, found, request);
  if (start != WH_NO_ROOM) wh_mark_block(page, start, wh_granules(request));
  uint32_t placed = wh_sum(lanes, start != WH_NO_ROOM ? wh_granules(request) : 0);
  uint64_t note = 0;
  if (!placed) {
    note = (uint64_t)wh_sum(lanes, found.live_granules) << 32;
    note |= wh_greatest(lanes, wh_hole_length(found.largest));
  }
  if (wh_leads(lanes)) wh_store(&header->note, note);

  /* Acquires the frees that made the holes, for every lane, and releases the new marks to the next holder. */
  wh_sync(lanes);
  wh_fence();
  wh_sync(lanes);
  if (wh_leads(lanes)) {
    if (WH_RARELY(placed && state & WH_WATCHED)) {
      /* The page is in use again. Spare its later frees the trip up the index. */
      wh_room_grew(page, page);
      wh_fence();
      unlock -= WH_WATCHED;
    }
    wh_fetch_add(&header->state, unlock - wh_release_of(placed));
  }
  return start;
}

WH_FUNCTION WH_OUT_OF_LINE uint32_t wh_page_finish(wh_lanes lanes, uint32_t page, uint64_t state, uint32_t claimed,
                                                   uint32_t before, wh_request request) {
  uint64_t *state_word = &wh_page_at(page)->state;
  uint32_t top = wh_top(state);
  if (top > WH_PAGE_GRANULES) {
    if (wh_leads(lanes)) wh_fetch_add(state_word, 0 - wh_claim_of(claimed));
    return WH_BUSY;
  }
  bool locked = top + claimed > WH_PAGE_GRANULES;
  uint64_t leave = wh_release_of(claimed) - (locked ? top + claimed - WH_PAGE_GRANULES : 0);

  bool usable = true;
  if (!(state & WH_OWNED)) {
    usable = wh_any(lanes, wh_leads(lanes) && wh_page_adopt(page));
    wh_sync(lanes);
  }
  if (usable && !locked) {
    if (!request) return WH_NO_ROOM;
    uint32_t start = top + before + wh_padding(request, top + before);
    wh_mark_block(page, start, wh_granules(request));
    if (wh_most_padding(request)) wh_page_release(page, wh_most_padding(request));
    return start;
  }
  if (usable && wh_any(lanes, request && wh_granules(request) + wh_used(state) <= WH_PAGE_GRANULES)) {
    return sweep(lanes, page, state, leave, request);
  }
  if (wh_leads(lanes)) wh_fetch_add(state_word, leave);
  return WH_NO_ROOM;
}

WH_FUNCTION WH_OUT_OF_LINE uint32_t wh_page_visit(wh_lanes lanes, uint32_t page, wh_request request) {
  uint32_t through = wh_running_sum(lanes, wh_padded(request));
  uint32_t claimed = wh_lesser(wh_from_leader(lanes, through), WH_PAGE_GRANULES + 1);
  uint64_t state = wh_leads(lanes) ? wh_page_enter(page, claimed) : 0;
  wh_sync(lanes);
  return wh_page_finish(lanes, page, wh_from_leader64(lanes, state), claimed, through - wh_padded(request), request);
}
