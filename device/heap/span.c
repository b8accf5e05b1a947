#include "heap/span.h"

#include "heap/owners.h"
#include "heap/room.h"

enum {
  /* The cursor goes round a stretch of twice the live pages and this many more, so spans stay near the top. */
  SPARE_PAGES = 256,
  /* Spans up to 8 MiB are cached: one per column and power of two. */
  LARGEST_CACHED = (2 << WH_SPAN_CACHE_BINS) - 1,
  LARGEST_SUMMED = (1 << 24) / 64 - 1,
};

/* The cache remembers where spans were freed. Their pages are free for anyone, and merge with their neighbours,
 * so it never has to be flushed; an entry that has gone stale costs one failed claim. */
WH_INLINE uint64_t *cache_slot(uint32_t count) {
  uint32_t column = (wh_spread() + wh_lane()) & wh_the_heap.column_mask;
  return &wh_the_heap.control->span_cache[column][wh_highest_bit(count | 2) - 1];
}

WH_INLINE uint32_t take_cached(uint32_t count) {
  if (count > LARGEST_CACHED) return WH_NOWHERE;
  uint64_t *slot = cache_slot(count);
  uint64_t entry = wh_load(slot);
  if ((uint32_t)entry < count || wh_compare_swap(slot, entry, 0) != entry) return WH_NOWHERE;
  return (uint32_t)(entry >> 32) + (uint32_t)entry - count;
}

/* Collective. Adds `per_page` times each lane's count to the span cursor, with one atomic if it can, and returns the
 * value that this lane's own addition would have found. */
WH_INLINE uint64_t advance_cursor(wh_lanes lanes, uint32_t count, uint64_t per_page) {
  uint64_t *cursor = &wh_the_heap.control->span_cursor.value;
  if (!(lanes & (lanes - 1)) || wh_any(lanes, count > LARGEST_SUMMED)) return wh_fetch_add(cursor, count * per_page);
  uint32_t before = wh_sum_below(lanes, count);
  return wh_from_leader64(lanes, wh_leads(lanes) ? wh_fetch_add(cursor, (before + count) * per_page) : 0) + before * per_page;
}

/* Collective. Takes pages off the live count, and returns the cursor for restart_if_idle. */
WH_INLINE uint64_t retire(wh_lanes lanes, uint32_t count) { return advance_cursor(lanes, count, UINT64_MAX) - count; }

WH_INLINE void restart_if_idle(uint64_t cursor) {
  if (!(uint32_t)cursor) wh_compare_swap(&wh_the_heap.control->span_cursor.value, cursor, 0);
}

/* Collective. Serves the lanes in `waiting` one after another, with all lanes searching for each. */
WH_PRIVATE WH_OUT_OF_LINE uint32_t search_in_turn(wh_lanes lanes, wh_lanes waiting, uint32_t first, uint32_t from,
                                                  uint32_t count, uint32_t alignment) {
  WH_NO_UNROLL
  while (waiting) {
    uint32_t lane = wh_last_lane(waiting);
    uint32_t wanted = wh_shuffle(lanes, count, lane);
    uint32_t aligned = wh_shuffle(lanes, alignment, lane);
    uint32_t found = wh_span_search(lanes, wh_shuffle(lanes, from, lane), wanted, aligned);
    if (lane == wh_lane()) first = found;
    waiting &= ~wh_ballot(lanes, lane == wh_lane() || (found == WH_NOWHERE && count >= wanted && alignment >= aligned));
  }
  restart_if_idle(retire(lanes, first == WH_NOWHERE ? count : 0));
  return first;
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_span_take(uint64_t bytes, uint32_t alignment) {
  wh_lanes lanes = wh_active_lanes();
  wh_control *control = wh_the_heap.control;
  uint32_t count = wh_pages_for(bytes);
  uint32_t pages = wh_the_heap.page_count;
  uint64_t room = wh_load(&control->span_room.value);
  if (wh_leads(lanes)) wh_fetch_add(&control->span_claims.value, 1);
  uint64_t cursor = advance_cursor(lanes, count, (uint64_t)1 << 32 | 1);

  uint32_t depth = (uint32_t)(cursor >> 32);
  uint32_t stretch = wh_lesser(wh_lesser((uint32_t)cursor, pages) * 9 / 8 + SPARE_PAGES, pages - count);
  bool wrapped = depth > stretch;
  if (WH_RARELY(wrapped)) depth %= stretch + 1;
  uint32_t first = WH_NOWHERE;
  if (wh_may_fit(room, count)) {
    if (WH_RARELY(wrapped) && alignment == 1) first = take_cached(count);
    if (first == WH_NOWHERE) first = wh_align_page_down(pages - depth - count, alignment);
    if (first >= pages || !wh_claim_pages(first, count)) first = WH_NOWHERE;
  }
  wh_lanes waiting = wh_ballot(lanes, first == WH_NOWHERE);
  if (WH_RARELY(waiting)) {
    wh_sync(lanes);
    wh_fence(); /* who sees no claim under way sees the pages that failed claims gave back */
  }
  if (wh_leads(lanes)) wh_fetch_add(&control->span_claims.value, UINT64_MAX);
  if (WH_RARELY(waiting)) first = search_in_turn(lanes, waiting, first, pages - depth, count, alignment);
  if (first == WH_NOWHERE) return NULL;
  /* Unlike a store, an atomic reaches even a thread that is handed the pointer without a fence. */
  wh_exchange(&wh_page_at(first)->note, WH_SPAN_LIVE | WH_SPAN_START | bytes);
  return wh_address(first, 0);
}

WH_FUNCTION WH_OUT_OF_LINE uint64_t wh_span_give(uint32_t page) {
  wh_lanes lanes = wh_active_lanes();
  uint64_t bytes = wh_span_bytes(wh_fetch_and(&wh_page_at(page)->note, ~WH_SPAN_LIVE));
  uint32_t count = wh_pages_for(bytes);
  uint64_t cursor = retire(lanes, count);
  if (count) {
    if (count <= LARGEST_CACHED) wh_store(cache_slot(count), (uint64_t)page << 32 | count);
    wh_release_pages(page, count);
    restart_if_idle(cursor);
  }
  return bytes;
}
