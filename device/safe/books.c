/* Running totals per size class. They are exact, and so every warp meets at the same few words. */
#include "safe/record.h"

WH_INLINE uint32_t class_of(uint32_t granules) { return granules > 1 ? wh_highest_bit(granules - 1) + 1 : 0; }

WH_INLINE void enter(uint32_t size_class, uint32_t blocks, uint64_t bytes, bool freed) {
  wh_books *books = &wh_the_heap.control->books[size_class];
  if (blocks) wh_fetch_add(freed ? &books->frees.value : &books->allocations.value, blocks);
  uint64_t before = wh_fetch_add(&books->live_bytes.value, freed ? 0 - bytes : bytes);
  if (!freed) wh_fetch_max(&books->peak_bytes.value, before + bytes);
}

WH_INLINE void count(uint64_t size, bool is_span, bool freed) {
  uint64_t bytes = is_span && size ? size : is_span ? 1 : wh_body_bytes(size);
  if (is_span) {
    enter(WH_BOOKS_LARGE, 1, bytes, freed);
    enter(WH_BOOKS_TOTAL, 0, bytes, freed);
    wh_fetch_add(&wh_the_heap.control->span_slack_bytes.value, freed ? 0 - wh_span_slack(bytes) : wh_span_slack(bytes));
    return;
  }
  wh_lanes lanes = wh_active_lanes();
  uint32_t size_class = class_of((uint32_t)bytes / WH_GRANULE);
  wh_lanes peers = wh_match(lanes, size_class);
  uint32_t class_bytes = wh_sum(peers, (uint32_t)bytes);
  uint32_t all_bytes = wh_sum(lanes, (uint32_t)bytes);
  if (wh_leads(peers)) enter(size_class, wh_count_lanes(peers), class_bytes, freed);
  if (wh_leads(lanes)) {
    enter(WH_BOOKS_SMALL, 0, all_bytes, freed);
    enter(WH_BOOKS_TOTAL, 0, all_bytes, freed);
  }
  wh_sync(lanes); /* no lane's block can be freed before it is counted */
}

WH_FUNCTION WH_OUT_OF_LINE void wh_count_allocation(uint64_t size, bool is_span) { count(size, is_span, false); }
WH_FUNCTION WH_OUT_OF_LINE void wh_count_free(uint64_t size, bool is_span) { count(size, is_span, true); }
