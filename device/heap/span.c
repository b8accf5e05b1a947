#include "heap/span.h"

#include "heap/owners.h"
#include "heap/room.h"

enum {
  LEAST_STRETCH = 256,
  /* Spans under 8 MiB are cached: one per column and power of two. */
  LARGEST_CACHED = (2 << WH_SPAN_CACHE_BINS) - 1,
  /* Each lost claim is another lane's gain, except when two take part of each other's run. */
  MOST_LOST_CLAIMS = 1024,
};

/* The cache remembers where spans were freed. Their pages are free for anyone, and merge with their neighbours,
 * so it never has to be flushed; an entry that has gone stale costs one failed claim. */
WH_INLINE uint64_t *cache_slot(uint32_t count) {
  uint32_t column = (wh_spread() * 32 + wh_lane() + wh_spread() / 4) % WH_MAX_COLUMNS;
  return &wh_the_heap.control->span_cache[column][wh_highest_bit(count | 2) - 1];
}

WH_INLINE uint32_t take_cached(uint32_t count) {
  if (count > LARGEST_CACHED) return WH_NOWHERE;
  uint64_t *slot = cache_slot(count);
  uint64_t entry = wh_load(slot);
  if ((uint32_t)entry < count || wh_compare_swap(slot, entry, 0) != entry) return WH_NOWHERE;
  return wh_high_half(entry) + (uint32_t)entry - count;
}

WH_INLINE uint64_t advance_cursor(wh_lanes lanes, uint32_t count, uint64_t per_page) {
  return wh_add_in_turn(lanes, &wh_the_heap.control->span_cursor.value, count, per_page);
}

/* Collective. Takes pages off the live count, and returns the cursor before that. */
WH_INLINE uint64_t retire(wh_lanes lanes, uint32_t count) { return advance_cursor(lanes, count, UINT64_MAX); }

WH_INLINE void restart_if_idle(uint64_t cursor, uint32_t retired) {
  if ((uint32_t)cursor == retired) wh_compare_swap(&wh_the_heap.control->span_cursor.value, cursor - retired, 0);
}

/* Collective. Counts a claim as under way, which holds the pages' bits back. Returns the leader's counter. */
WH_INLINE uint64_t *announce_claim(wh_lanes lanes) {
  uint64_t *claims = &wh_the_heap.control->span_claims[wh_spread() % WH_CLAIM_SHARDS].value;
  if (wh_leads(lanes)) wh_fetch_add_acquire(claims, 1);
  wh_sync(lanes);
  return claims;
}

/* Collective. Lanes with a `first` page claim their spans together. Returns `first`, or WH_NOWHERE if it was lost. */
WH_INLINE uint32_t claim(wh_lanes lanes, uint64_t *announced, uint32_t first, uint32_t count) {
  bool leads = wh_leads(lanes);
  bool lost = first != WH_NOWHERE && !wh_claim_pages(first, count);
  if (WH_RARELY(wh_any(lanes, lost))) {
    wh_sync(lanes);
    wh_fence(); /* who sees no claim under way sees the pages that lost claims gave back */
  }
  if (leads) wh_fetch_add(announced, UINT64_MAX);
  return lost ? WH_NOWHERE : first;
}

/* The cursor goes round this many pages, so that spans stay near the top: twice the live ones, or less when that would
 * crowd the small blocks. It changes in steps, since each change makes the cursor jump. */
WH_INLINE uint32_t stretch_for(uint32_t live, uint32_t count) {
  uint32_t stretch =
      wh_greater(wh_lesser(2 * live, wh_the_heap.page_count / 8 * 5), live + live / 8) | (LEAST_STRETCH - 1);
  return wh_lesser(stretch | ((1U << wh_highest_bit(stretch)) / 8 - 1), wh_the_heap.page_count - count);
}

/* The last page at or below `page` whose address is aligned. */
WH_INLINE uint32_t align_down(uint32_t page, uint32_t alignment) {
  return page - (((uint32_t)((uintptr_t)wh_the_heap.blocks >> WH_PAGE_SHIFT) + page) & (alignment - 1));
}

/* Collective. Those that came before have asked for twice the heap, so their searches will soon tell whether it is
 * full. A crowd that joined them would only hold them up, so it just prepares the ground. */
WH_PRIVATE WH_OUT_OF_LINE void await_verdict(wh_lanes lanes, uint32_t count) {
  WH_NO_UNROLL
  for (uint32_t waits = 0; waits < 8 + wh_group_count() / 32; waits++) {
    if (!wh_any(lanes, wh_may_fit(wh_load_together(lanes, &wh_the_heap.control->span_room.value), count))) return;
    if (!waits) wh_share_watching(lanes);
    wh_back_off(waits + 4);
  }
}

/* Collective. While several lanes wait, each looks in a group of its own, above page `floor`, and they claim at once.
 */
WH_PRIVATE WH_OUT_OF_LINE uint32_t glance_and_claim(wh_lanes lanes, uint32_t first, uint32_t floor, uint32_t count,
                                                    uint32_t seed) {
  enum { MOST_GLANCES = 12 };
  uint32_t lowest = floor >> WH_GROUP_SHIFT;
  WH_NO_UNROLL
  for (uint32_t round = 0; round < MOST_GLANCES; round++) {
    bool looks = first == WH_NOWHERE && count <= WH_GROUP_PAGES;
    wh_lanes looking = wh_ballot(lanes, looks);
    if (!(looking & (looking - 1))) break;
    uint32_t group = lowest + wh_scatter(seed * MOST_GLANCES + round, wh_group_count() - lowest);
    uint32_t found = looks ? wh_span_glance(group, count) : WH_NOWHERE;
    if (wh_any(lanes, found != WH_NOWHERE)) found = claim(lanes, announce_claim(lanes), found, count);
    if (looks) first = found;
  }
  return first;
}

/* Collective. All lanes search for each waiting lane in turn, from a scattered place above page `floor`. */
WH_PRIVATE WH_OUT_OF_LINE uint32_t search_and_claim(wh_lanes lanes, uint32_t first, uint32_t floor, uint32_t count,
                                                    uint32_t alignment, bool is_doubtful) {
  uint32_t padded = count + alignment - 1;
  bool waits = first == WH_NOWHERE;
  WH_NO_UNROLL
  for (uint32_t round = 0; round < MOST_LOST_CLAIMS && wh_any(lanes, waits); round++) {
    uint32_t from = wh_the_heap.page_count - wh_scatter((wh_spread() * 64 + wh_lane()) * MOST_LOST_CLAIMS + round,
                                                        wh_the_heap.page_count - floor);
    if (wh_room_is_gone(lanes, &wh_the_heap.control->span_room.value, padded)) from = 0;
    uint32_t found = WH_NOWHERE;
    WH_NO_UNROLL
    for (wh_lanes turns = wh_ballot(lanes, waits); turns;) {
      uint32_t lane = wh_last_lane(turns);
      uint32_t wanted = wh_shuffle(lanes, padded, lane);
      uint32_t run =
          wh_span_find(lanes, wh_shuffle(lanes, from, lane), wh_shuffle(lanes, floor, lane), wanted, is_doubtful);
      if (run == WH_NOWHERE && padded >= wanted) waits = false;
      if (run != WH_NOWHERE && lane == wh_lane()) found = align_down(run + alignment - 1, alignment);
      turns &= wh_ballot(lanes, waits && lane != wh_lane());
      /* Lanes in lock step could spoil each other's claims for ever, so after two rounds they claim one by one. */
      if (run != WH_NOWHERE && round >= 2) break;
    }
    if (!wh_any(lanes, found != WH_NOWHERE)) continue;
    found = claim(lanes, announce_claim(lanes), found, count);
    if (found != WH_NOWHERE) {
      first = found;
      waits = false;
    }
    if (!wh_any(lanes, found != WH_NOWHERE)) wh_back_off(wh_scatter(from, 6));
  }
  uint32_t refused = first == WH_NOWHERE ? count : 0;
  restart_if_idle(retire(lanes, refused), refused);
  return first;
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_span_take(uint64_t bytes, uint32_t alignment) {
  wh_lanes lanes = wh_active_lanes();
  uint32_t count = wh_pages_for(bytes);
  uint32_t pages = wh_the_heap.page_count;
  uint64_t room = wh_load(&wh_the_heap.control->span_room.value);
  uint64_t cursor = advance_cursor(lanes, count, wh_join(1, 1));
  uint64_t *announced = announce_claim(lanes); /* in the same round trip */

  uint32_t depth = wh_high_half(cursor);
  uint32_t live = wh_lesser((uint32_t)cursor, pages);
  bool is_crowded = live >= pages / 2;
  bool guesses = wh_may_fit(room, count);
  uint32_t first = WH_NOWHERE;
  if (WH_RARELY(depth > live && depth > stretch_for(live, count))) {
    /* The cursor has gone round, so a guess can land anywhere in a hole. A crowded heap cannot afford the splinters,
     * and searches for a tight fit. */
    guesses &= !is_crowded;
    depth %= stretch_for(live, count) + 1;
    if (guesses && alignment == 1) first = take_cached(count);
  }
  if (first == WH_NOWHERE) first = align_down(pages - depth - count, alignment);
  first = claim(lanes, announced, guesses && first < pages ? first : WH_NOWHERE, count);
  if (WH_RARELY(wh_any(lanes, first == WH_NOWHERE))) {
    uint32_t floor = pages - stretch_for(live, count) - count;
    if (!wh_any(lanes, (uint32_t)cursor <= 2 * pages)) await_verdict(lanes, count);
    if (!wh_any(lanes, is_crowded || alignment > 1 || !wh_may_fit(room, count)))
      first = glance_and_claim(lanes, first, floor, count, wh_high_half(cursor) + wh_spread());
    if (wh_any(lanes, first == WH_NOWHERE))
      first = search_and_claim(lanes, first, floor, count, alignment, !wh_any(lanes, live < pages));
  }
  if (first == WH_NOWHERE) return nullptr;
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
    wh_release_pages(page, count);
    if (count <= LARGEST_CACHED) wh_store(cache_slot(count), wh_join(page, count));
    restart_if_idle(cursor, count);
  }
  return bytes;
}
