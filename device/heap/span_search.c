/* The last resort for large blocks: every run of free or empty pages, from the top down. */
#include "heap/owners.h"
#include "heap/room.h"
#include "heap/span.h"

typedef struct run_search {
  wh_lanes lanes;
  uint32_t count, alignment;
  bool unsure; /* a page was busy, or another claim came first */
} run_search;

/* One lane. The pages of a group that a span could have. */
WH_INLINE wh_survey available_pages(uint32_t group, bool watch) {
  uint64_t owners = wh_load(wh_owners_of(group));
  uint64_t node = wh_load(wh_room_node(0, group));
  uint32_t pages = wh_the_heap.page_count - group * WH_GROUP_PAGES;
  wh_survey survey = {0, 0};
  if (!wh_may_fit(node, WH_PAGE_GRANULES)) return survey;
  if (watch || (uint32_t)owners & ~wh_span_pages(owners)) {
    return wh_room_survey(wh_this_lane(), group, WH_PAGE_GRANULES, watch);
  }
  survey.roomy = ~wh_span_pages(owners) & (pages < WH_GROUP_PAGES ? ~(~0U << pages) : ~0U);
  return survey;
}

/* Claims the top of the run of pages [bottom, top), if it is long enough. */
WH_INLINE uint32_t claim_in_run(run_search *s, uint32_t bottom, uint32_t *top) {
  if (*top - bottom < s->count) return WH_NOWHERE;
  uint32_t first = wh_align_page_down(*top - s->count, s->alignment);
  if (first < bottom || first >= *top) return WH_NOWHERE;
  bool claimed = false;
  if (wh_leads(s->lanes)) {
    uint64_t *claims = &wh_the_heap.control->span_claims.value;
    wh_fetch_add_acquire(claims, 1);
    claimed = wh_claim_pages(first, s->count);
    if (!claimed) wh_fence();
    wh_fetch_add(claims, UINT64_MAX);
  }
  wh_sync(s->lanes);
  if (wh_any(s->lanes, claimed)) return first;
  s->unsure = true;
  *top = first;
  return WH_NOWHERE;
}

/* Follows the runs of a group's available pages. `top` ends the run that reaches down to the group. */
WH_INLINE uint32_t follow_runs(run_search *s, uint32_t group, uint32_t available, uint32_t *top) {
  uint32_t base = group * WH_GROUP_PAGES;
  WH_NO_UNROLL
  for (uint32_t taken = ~available;;) {
    uint32_t bottom = taken ? wh_highest_bit(taken) + 1 : 0;
    uint32_t first = claim_in_run(s, base + bottom, top);
    if (first != WH_NOWHERE || !taken) return first;
    available &= (1U << (bottom - 1)) - 1;
    uint32_t next_top = available ? wh_highest_bit(available) + 1 : 0;
    *top = base + next_top;
    if (!available) return WH_NOWHERE;
    taken &= (1U << (next_top - 1)) - 1;
  }
}

/* Each lane reads one group; then all follow the runs through them. */
WH_INLINE uint32_t search_below(run_search *s, uint32_t groups, bool watch) {
  uint32_t top = groups * WH_GROUP_PAGES;
  WH_NO_UNROLL
  while (groups && wh_may_fit(wh_load_together(s->lanes, &wh_the_heap.control->span_room.value), s->count)) {
    uint32_t rank = wh_rank(s->lanes);
    wh_survey mine = {0, 0};
    if (rank < groups) mine = available_pages(groups - 1 - rank, watch);
    if (wh_any(s->lanes, mine.busy != 0)) s->unsure = true;
    uint32_t expected = groups;
    WH_NO_UNROLL
    for (wh_lanes left = wh_ballot(s->lanes, mine.roomy != 0); left; left &= left - 1) {
      uint32_t group = groups - 1 - wh_shuffle(s->lanes, rank, wh_first_lane(left));
      if (group + 1 != expected) top = (group + 1) * WH_GROUP_PAGES;
      uint32_t first = follow_runs(s, group, wh_shuffle(s->lanes, mine.roomy, wh_first_lane(left)), &top);
      if (first != WH_NOWHERE) return first;
      expected = group;
    }
    groups -= wh_lesser(groups, wh_count_lanes(s->lanes));
    if (groups != expected) top = groups * WH_GROUP_PAGES;
  }
  if (groups) s->unsure = true;
  return WH_NOWHERE;
}

WH_FUNCTION WH_OUT_OF_LINE uint32_t wh_span_search(wh_lanes lanes, uint32_t from, uint32_t count, uint32_t alignment) {
  run_search s = {lanes, count, alignment, false};
  uint64_t *room = &wh_the_heap.control->span_room.value;
  WH_NO_UNROLL
  for (uint32_t pass = 0; pass < WH_MAX_PASSES && !wh_room_is_gone(lanes, room, count); pass++) {
    /* Watching slows later frees, so it starts only after two passes have failed without it. */
    bool watch = pass >= 2;
    uint64_t seen = wh_load_together(lanes, room);
    s.unsure = false;
    uint32_t first = search_below(&s, pass ? wh_group_count() : (from + WH_GROUP_PAGES - 1) >> WH_GROUP_SHIFT, watch);
    if (first != WH_NOWHERE) return first;
    if (!watch) continue;
    if (s.unsure) {
      wh_back_off(pass - 2 + wh_from_leader(lanes, wh_scatter(wh_spread() + pass, 3)));
      continue;
    }
    /* A run of count + alignment - 1 pages would have held an aligned span. */
    if (wh_leads(lanes)) wh_room_refuse(room, seen, count + alignment - 1);
    if (wh_room_is_gone(lanes, room, count + alignment - 1)) break;
    wh_back_off(pass - 2);
  }
  return WH_NOWHERE;
}
