#include "heap/room.h"

WH_INLINE void wipe(uint64_t *node) {
  wh_fetch_add(node, (uint64_t)1 << 32);
  wh_fetch_and(node, (uint64_t)UINT32_MAX << 32);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_room_grew(uint32_t first_page, uint32_t last_page) {
  wh_lanes lanes = wh_active_lanes();
  WH_NO_UNROLL
  for (uint32_t level = 0; level <= wh_the_heap.root_level; level++) {
    first_page >>= WH_GROUP_SHIFT;
    last_page >>= WH_GROUP_SHIFT;
    /* Lanes that meet in a node send one of them. Who sees its new version sees all their changes below it. */
    bool acts = wh_leads(wh_match(lanes, first_page == last_page ? first_page : ~wh_lane()));
    wh_sync(lanes);
    wh_fence();
    WH_NO_UNROLL
    for (uint32_t node = first_page; acts && node <= last_page; node++) wipe(wh_room_node(level, node));
  }
  if (wh_leads(lanes)) wipe(&wh_the_heap.control->span_room.value);
  wh_sync(lanes);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_room_refuse_all(wh_lanes lanes, uint64_t *node, uint64_t seen, uint32_t size) {
  enum { LONGEST_WAIT = 32 };
  WH_NO_UNROLL
  for (uint32_t shard = wh_rank(lanes), waits = 0; shard < WH_CLAIM_SHARDS && waits < LONGEST_WAIT;) {
    if (wh_load_acquire(&wh_the_heap.control->span_claims[shard].value)) {
      wh_back_off(waits++);
    } else {
      shard += wh_count_lanes(lanes);
    }
  }
  wh_sync(lanes);
  if (wh_leads(lanes)) wh_room_refuse(node, seen, size);
}

/* An upper bound on the largest hole of a page that is not busy. */
WH_INLINE uint32_t largest_hole(wh_page *page, uint64_t state, uint32_t granules) {
  uint32_t room = WH_PAGE_GRANULES - wh_used(state);
  if (room < granules || !(state & WH_SETTLED) || room == WH_PAGE_GRANULES) return room;
  if (wh_load_acquire(&page->state) != state) return room;
  uint64_t note = wh_load(&page->note);
  return wh_note_is_exact(state, note) ? wh_hole_length((wh_hole)note) : room;
}

/* Collective. Asks the pages and spans of a group to report frees, and returns the spans' pages. */
WH_INLINE uint32_t start_watching(wh_lanes lanes, uint32_t group, uint32_t spans, uint32_t pages) {
  if (wh_leads(lanes) && spans) spans &= wh_span_pages(wh_fetch_or(wh_owners_of(group), spans));
  spans = wh_from_leader(lanes, spans);
  WH_NO_UNROLL
  for (uint32_t n = wh_rank(lanes); n < pages; n += wh_count_lanes(lanes)) {
    /* The same lane loads the state next, so it cannot see an older one. */
    if (!(spans >> n & 1)) wh_fetch_or(&wh_page_at(group * WH_GROUP_PAGES + n)->state, WH_WATCHED);
  }
  return spans;
}

WH_FUNCTION WH_OUT_OF_LINE wh_survey wh_room_survey(wh_lanes lanes, uint32_t group, uint32_t granules, bool watch) {
  uint64_t seen = watch ? wh_load_together(lanes, wh_room_node(0, group)) : 0;
  uint32_t pages = wh_lesser(wh_the_heap.page_count - group * WH_GROUP_PAGES, WH_GROUP_PAGES);
  uint32_t spans = wh_from_leader(lanes, wh_span_pages(wh_load(wh_owners_of(group))));
  if (watch) spans = start_watching(lanes, group, spans, pages);

  wh_survey survey = {0, 0};
  uint32_t largest = 0;
  WH_NO_UNROLL
  for (uint32_t n = wh_rank(lanes); n < pages; n += wh_count_lanes(lanes)) {
    if (spans >> n & 1) continue;
    wh_page *page = wh_page_at(group * WH_GROUP_PAGES + n);
    uint64_t state = wh_load(&page->state);
    /* An unowned page is in use only by a visitor, and one that was emptied and taken again has lost its watch. */
    uint32_t expected = watch ? WH_OWNED | WH_WATCHED : WH_OWNED;
    if (wh_top(state) > WH_PAGE_GRANULES || (wh_used(state) && ((uint32_t)state & expected) != expected)) {
      if (watch || !wh_is_too_full(state, granules)) survey.busy |= 1U << n;
      continue;
    }
    uint32_t hole = largest_hole(page, state, granules);
    largest = wh_greater(largest, hole);
    if (hole >= granules) survey.roomy |= 1U << n;
  }
  survey.roomy = wh_join_bits(lanes, survey.roomy);
  survey.busy = wh_join_bits(lanes, survey.busy);
  if (watch && !survey.busy && !survey.roomy) {
    largest = wh_greatest(lanes, largest);
    if (wh_leads(lanes)) wh_room_refuse(wh_room_node(0, group), seen, largest + 1);
  }
  return survey;
}
