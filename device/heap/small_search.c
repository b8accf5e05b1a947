/* The last resort for small blocks: every page that the room index does not rule out. */
#include "heap/small.h"

typedef struct search {
  wh_lanes lanes;
  wh_request request;
  uint32_t need; /* the least that any lane still wants, or WH_NOWHERE */
  void *block;
  bool exact_alignment; /* slow, so only in one pass */
} search;

WH_INLINE void update_need(search *s) {
  s->need = wh_least(s->lanes, s->request ? wh_granules(s->request) : WH_NOWHERE);
}

/* A patient search waits for a busy page. Its visitors wait for nothing while they are on it, and leave within the
 * call that entered it, so they are never stuck behind the waiting lanes. Each attempt keeps the page busy for a
 * moment, so there is none until the page looks free, and the pauses differ. */
WH_PRIVATE WH_OUT_OF_LINE uint32_t visit_thoroughly(wh_lanes lanes, uint32_t page, wh_request request, bool patient) {
  uint32_t need = wh_least(lanes, request ? wh_granules(request) : WH_NOWHERE);
  WH_NO_UNROLL
  for (uint32_t waits = 0;;) {
    uint64_t state;
    uint32_t start = wh_page_visit(lanes, page, request, WH_THOROUGH);
    if (start != WH_BUSY || !patient) return start;
    do {
      waits++;
      wh_back_off(wh_scatter(wh_spread() + waits * 977, wh_lesser(waits, 8)));
      state = wh_load_together(lanes, &wh_page_at(page)->state);
      if (wh_is_too_full(state, need)) return WH_NO_ROOM;
    } while (wh_top(state) > WH_PAGE_GRANULES);
  }
}

/* Lanes share only holes that fit with any padding. A lane that sweeps alone finds those that fit with the padding
 * they need, so one lane tries for each kind of aligned request, until one is served. */
WH_INLINE uint32_t try_aligned(const search *s, uint32_t page, bool patient) {
  uint32_t start = WH_NO_ROOM;
  WH_NO_UNROLL
  for (wh_lanes left = wh_ballot(s->lanes, wh_most_padding(s->request) != 0); left;) {
    if (wh_leads(left)) start = visit_thoroughly(wh_this_lane(), page, s->request, patient);
    if (wh_any(s->lanes, start != WH_NO_ROOM)) break;
    left &= wh_ballot(s->lanes, s->request != wh_shuffle(s->lanes, s->request, wh_last_lane(left)));
  }
  return start;
}

/* Returns whether the page served someone, and so may serve more. */
WH_INLINE bool try_page(search *s, uint32_t page, bool patient) {
  uint32_t start = visit_thoroughly(s->lanes, page, s->request, patient);
  if (s->exact_alignment && !wh_any(s->lanes, start != WH_NO_ROOM)) start = try_aligned(s, page, patient);
  if (start < WH_NO_ROOM) {
    s->block = wh_address(page, start);
    s->request = 0;
  }
  update_need(s);
  return wh_any(s->lanes, start < WH_NO_ROOM);
}

WH_INLINE void search_group(search *s, uint32_t group, bool patient) {
  uint32_t from = wh_from_leader(s->lanes, wh_scatter(wh_spread() + group, WH_GROUP_PAGES));
  uint32_t untried = ~0U;
  WH_NO_UNROLL
  for (uint32_t waits = 0; s->need != WH_NOWHERE;) {
    wh_survey survey = wh_room_survey(s->lanes, group, s->need, false);
    untried &= survey.roomy | survey.busy;
    uint32_t choices = untried & survey.roomy;
    if (choices) {
      uint32_t page = group * WH_GROUP_PAGES + wh_lowest_bit(choices >> from ? choices >> from << from : choices);
      if (!try_page(s, page, patient)) untried &= ~wh_page_bit(page);
    } else if (untried && patient) {
      wh_back_off(waits++);
    } else {
      if (!survey.roomy && !survey.busy) wh_room_survey(s->lanes, group, s->need, true);
      return;
    }
  }
}

/* Returns which children of a node may fit the need. If none does, the node learns that. */
WH_INLINE uint32_t survey_children(const search *s, uint32_t level, uint32_t index) {
  uint64_t seen = wh_load_together(s->lanes, wh_room_node(level, index));
  if (!wh_may_fit(seen, s->need)) return 0;
  uint32_t first = index * WH_GROUP_PAGES;
  uint32_t children = wh_the_heap.room_level_start[level] - wh_the_heap.room_level_start[level - 1] - first;
  uint32_t roomy = 0;
  uint32_t refused = 0;
  WH_NO_UNROLL
  for (uint32_t n = wh_rank(s->lanes); n < wh_lesser(children, WH_GROUP_PAGES); n += wh_count_lanes(s->lanes)) {
    uint64_t child = wh_load(wh_room_node(level - 1, first + n));
    if (wh_may_fit(child, s->need)) roomy |= 1U << n;
    refused = wh_greater(refused, (uint32_t)child);
  }
  roomy = wh_join_bits(s->lanes, roomy);
  if (!roomy) {
    refused = wh_greatest(s->lanes, refused);
    if (level == wh_the_heap.root_level) {
      wh_room_refuse_all(s->lanes, wh_room_root(), seen, refused);
    } else if (wh_leads(s->lanes)) {
      wh_room_refuse(wh_room_node(level, index), seen, refused);
    }
  }
  return roomy;
}

/* Walks the index in address order, from `group` to the end. */
WH_INLINE void search_from(search *s, uint32_t group, bool patient) {
  uint32_t level = wh_the_heap.root_level;
  uint32_t done_with_child = 0;
  WH_NO_UNROLL
  while (level <= wh_the_heap.root_level && s->need != WH_NOWHERE) {
    uint32_t shift = (level - 1) * WH_GROUP_SHIFT;
    uint32_t parent = group >> shift >> WH_GROUP_SHIFT;
    uint32_t child = (group >> shift) % WH_GROUP_PAGES;
    uint32_t ahead = survey_children(s, level, parent) & ~0U << child << done_with_child;
    done_with_child = 1;
    if (!ahead) {
      level++;
      continue;
    }
    if (wh_lowest_bit(ahead) != child) group = (parent * WH_GROUP_PAGES + wh_lowest_bit(ahead)) << shift;
    if (level == 1) {
      search_group(s, group, patient);
    } else {
      level--;
      done_with_child = 0;
    }
  }
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_small_search(wh_lanes lanes, uint32_t page, wh_request request) {
  search s = {lanes, request, 0, nullptr, false};
  update_need(&s);
  uint32_t group = page >> WH_GROUP_SHIFT;
  WH_NO_UNROLL
  for (uint32_t pass = 0; pass < WH_MAX_PASSES && s.need != WH_NOWHERE; pass++) {
    if (wh_room_is_gone(lanes, wh_room_root(), s.need)) break;
    /* Two quick passes from scattered places, which skip busy pages; then whole ones. */
    bool whole = pass >= 2;
    s.exact_alignment = pass == 2;
    search_from(&s, whole ? 0 : group, whole);
    group = wh_from_leader(lanes, wh_scatter(wh_spread() + page, group));
    if (pass > 2 && s.need != WH_NOWHERE) wh_back_off(pass - 3);
  }
  return s.block;
}
