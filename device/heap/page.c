#include "heap/page.h"

#include "heap/room.h"
#include "heap/sweep.h"

/* With so few lanes a sweep is slow, so a noted hole will do. */
enum { FEW_LANES = 8 };

typedef struct visit {
  wh_lanes lanes;
  bool leads;
  uint32_t number;
  wh_page *page;
  uint32_t claimed;
  uint64_t state; /* before the claim */
} visit;

WH_INLINE uint32_t leave(const visit *v, uint32_t outcome) {
  if (v->leads) wh_withdraw(v->number, wh_top(v->state), v->claimed);
  return outcome;
}

/* Whether the lanes may use a page that they hold or could bump. Adopts it if need be. */
WH_INLINE bool is_usable(const visit *v, wh_request request, wh_effort effort) {
  bool welcome = effort == WH_THOROUGH || !wh_shuts_out(v->state, wh_granules(request));
  if (!wh_any(v->lanes, request && welcome && wh_granules(request) + wh_used(v->state) <= WH_PAGE_GRANULES))
    return false;
  if (v->state & WH_OWNED) return true;
  bool adopted = v->leads && wh_page_adopt(v->number);
  wh_sync(v->lanes);
  return wh_any(v->lanes, adopted);
}

/* Marks the blocks that were cut from holes, notes the largest offer that is left, and unlocks the page, which is now
 * settled. No hole that went unseen is longer than `unseen`. */
WH_INLINE uint32_t settle(const visit *v, uint32_t start, wh_request request, wh_hole offer, uint32_t unseen,
                          bool has_big) {
  wh_hole largest = wh_greatest(v->lanes, offer);
  uint32_t placed = wh_sum(v->lanes, start != WH_NO_ROOM ? wh_granules(request) : 0);
  if (start != WH_NO_ROOM) {
    start += wh_padding(request, start);
    wh_mark_block(v->number, start, wh_granules(request));
  }
  bool is_exact = !placed & (wh_hole_length(largest) >= unseen);
  bool reserves = has_big & (placed > WH_BIG_GRANULES);
  uint32_t flags = (uint32_t)v->state;
  uint64_t unlock = wh_leave_of(wh_top(v->state), v->claimed) + wh_join(0U - placed, WH_SETTLED & ~flags);
  if (v->leads) {
    wh_store(&v->page->note, wh_join(wh_used(v->state) + placed + (is_exact ? 0 : WH_ROUGH_NOTE), largest));
    if (WH_RARELY(reserves)) wh_fetch_or(&v->page->state, WH_RESERVED);
  }

  /* Releases the new marks, and the frees that made the noted hole, to the next holder. */
  wh_sync(v->lanes);
  wh_fence();
  if (v->leads) {
    if (WH_RARELY(flags & WH_WATCHED && placed)) {
      /* The page is in use again. Spare its later frees the trip up the index. */
      wh_room_grew(v->number, v->number);
      wh_fence();
      unlock -= WH_WATCHED;
    }
    wh_fetch_add(&v->page->state, unlock);
  }
  wh_sync(v->lanes); /* a free that overtook the unlock could empty the page, and the next visitor would rewind it */
  return start;
}

WH_INLINE uint32_t visit_page(wh_lanes lanes, uint32_t number, wh_request request, uint32_t total, uint32_t largest,
                              wh_effort effort) {
  /* A big block takes the lock even in an empty page, to reserve it. */
  uint32_t claimed = largest > WH_BIG_GRANULES ? WH_PAGE_GRANULES + 1 : wh_lesser(total, WH_PAGE_GRANULES + 1);
  visit v = {lanes, wh_leads(lanes), number, wh_page_at(number), claimed, 0};
  bool tries_note = (effort == WH_NOTED_HOLE) | ((effort == WH_QUICK) & (wh_count_lanes(lanes) < FEW_LANES));
  if (v.leads) v.state = wh_page_enter(number, claimed);
  wh_sync(lanes);
  uint64_t note = tries_note ? wh_load(&v.page->note) : 0; /* most visits get the lock, so it need not wait to know */
  v.state = wh_from_leader64(lanes, v.state);
  uint32_t top = wh_top(v.state);
  uint32_t used = wh_used(v.state);
  if (top > WH_PAGE_GRANULES) return leave(&v, WH_BUSY);
  if ((((uint32_t)v.state & (WH_OWNED | WH_RESERVED)) != WH_OWNED) | (largest + used > WH_PAGE_GRANULES)) {
    if (!is_usable(&v, request, effort)) return leave(&v, WH_NO_ROOM);
  }
  if (top + claimed <= WH_PAGE_GRANULES) {
    uint32_t start = top + wh_sum_below(lanes, wh_padded(request));
    return request ? wh_place(number, start, request) : WH_NO_ROOM;
  }

  uint32_t start = WH_NO_ROOM;
  uint32_t unseen = WH_NOWHERE;
  wh_hole offer = wh_hole_between(0, WH_PAGE_GRANULES);
  if (used) offer = tries_note && v.state & WH_SETTLED ? (wh_hole)note : 0;
  if (used && total > wh_hole_length(offer)) {
    /* Holes inside a word are of use only to blocks of under a word. */
    bool inner = (effort == WH_THOROUGH) | (largest < WH_WORD_GRANULES);
    unseen = inner ? 0 : WH_WORD_GRANULES;
    wh_findings found = wh_find_holes(lanes, v.page, request, inner);
    /* Warps that took granules from the top do not say when their marks have landed, and a free clears its mark before
     * it reaches the state. The marks can only fall short of the state, so neither is under way if the two agree. Then
     * no granule is counted twice, and entering the page has acquired every free that made a hole. */
    uint32_t live = wh_sum(lanes, found.live_granules);
    /* Each lane takes the tightest hole that it found, which keeps large holes whole. */
    if ((request != 0) & wh_is_hole(found.tightest)) start = wh_hole_start(found.tightest);
    bool takes_largest = (start != WH_NO_ROOM) & (start == wh_hole_start(found.largest));
    offer = wh_cut(found.largest, takes_largest ? wh_taken_from(start, request) : 0);
    if (live != used) return leave(&v, WH_BUSY);
  } else if (!v.leads) {
    offer = 0;
  }
  wh_trade own = {offer, start == WH_NO_ROOM ? wh_padded(request) : 0, start};
  wh_share_offers(lanes, &own);
  return settle(&v, own.start, request, own.offer, unseen, largest > WH_BIG_GRANULES);
}

WH_PRIVATE WH_OUT_OF_LINE uint32_t visit_aligned(wh_lanes lanes, uint32_t page, wh_request request, wh_effort effort) {
  return visit_page(lanes, page, request, wh_sum(lanes, wh_padded(request)), wh_greatest(lanes, wh_granules(request)),
                    effort);
}

/* Compiled twice, since without padding much of a sweep's arithmetic folds away. */
WH_FUNCTION WH_OUT_OF_LINE uint32_t wh_page_visit(wh_lanes lanes, uint32_t page, wh_request request, wh_effort effort) {
  wh_request largest = wh_greatest(lanes, request);
  uint32_t total = wh_sum(lanes, wh_granules(request));
  if (WH_RARELY(wh_most_padding(largest))) return visit_aligned(lanes, page, request, effort);
  return visit_page(lanes, page, wh_granules(request), total, largest, effort);
}
