/* Collectives over any subset of a warp, written once on the port's votes and shuffles. */
#ifndef WH_PORT_LANES_H
#define WH_PORT_LANES_H

#include "port/port.h"

WH_INLINE uint32_t wh_lesser(uint32_t a, uint32_t b) { return a < b ? a : b; }
WH_INLINE uint32_t wh_greater(uint32_t a, uint32_t b) { return a > b ? a : b; }

WH_INLINE wh_lanes wh_this_lane(void) { return wh_lanes_below() + 1; }
WH_INLINE uint32_t wh_rank(wh_lanes lanes) { return wh_count_lanes(lanes & wh_lanes_below()); }
WH_INLINE bool wh_any(wh_lanes lanes, bool vote) { return wh_ballot(lanes, vote) != 0; }

/* The leader acts for a group of lanes. It is the last, because a running total ends there. */
WH_INLINE bool wh_leads(wh_lanes lanes) { return wh_last_lane(lanes) == wh_lane(); }
WH_INLINE uint32_t wh_from_leader(wh_lanes lanes, uint32_t value) {
  return wh_shuffle(lanes, value, wh_last_lane(lanes));
}
WH_INLINE uint64_t wh_shuffle64(wh_lanes lanes, uint64_t value, uint32_t from) {
  uint32_t low = wh_shuffle(lanes, (uint32_t)value, from);
  return wh_join(wh_shuffle(lanes, wh_high_half(value), from), low);
}
WH_INLINE void *wh_shuffle_pointer(wh_lanes lanes, const void *pointer, uint32_t from) {
  return (void *)wh_shuffle64(lanes, (uintptr_t)pointer, from); /* NOLINT(performance-no-int-to-ptr) */
}
WH_INLINE uint64_t wh_from_leader64(wh_lanes lanes, uint64_t value) {
  return wh_shuffle64(lanes, value, wh_last_lane(lanes));
}

/* Each lane may load a word at a different moment. This gives all of them one value, and what it acquired. */
WH_INLINE uint64_t wh_load_together(wh_lanes lanes, const uint64_t *word) {
  uint64_t value = wh_leads(lanes) ? wh_load_acquire(word) : 0;
  wh_sync(lanes);
  return wh_from_leader64(lanes, value);
}

/* The sum of `value` over the lanes below this one, which must be under 2^24. Each lane follows a link to a lower
 * one, doubling its reach, so gaps in the mask cost nothing. The first lane links to itself, and adds zero. */
WH_INLINE uint32_t wh_sum_below(wh_lanes lanes, uint32_t value) {
  wh_lanes below = lanes & wh_lanes_below();
  uint32_t previous = below ? wh_last_lane(below) : wh_lane();
  uint32_t link = wh_shuffle(lanes, value << 8, previous);
  link = below ? link | previous : previous;
  WH_UNROLL
  for (uint32_t reach = 1; reach < sizeof lanes * 8; reach *= 2) link = (link & ~0xffU) + wh_shuffle(lanes, link, link);
  return link >> 8;
}

#ifndef WH_PORT_REDUCE
/* The sum must be under 2^24. */
WH_INLINE uint32_t wh_sum(wh_lanes lanes, uint32_t value) {
  return wh_from_leader(lanes, wh_sum_below(lanes, value) + value);
}

WH_INLINE uint32_t wh_greatest(wh_lanes lanes, uint32_t value) {
  uint32_t best = wh_from_leader(lanes, value);
  for (wh_lanes above; (above = wh_ballot(lanes, value > best)) != 0;) {
    /* Alternate ends, so that sorted values take two steps. */
    best = wh_greater(wh_shuffle(lanes, value, wh_first_lane(above)), wh_shuffle(lanes, value, wh_last_lane(above)));
  }
  return best;
}
#endif

WH_INLINE uint32_t wh_least(wh_lanes lanes, uint32_t value) { return ~wh_greatest(lanes, ~value); }

/* The union of masks that have no bit in common. */
WH_INLINE uint32_t wh_join_bits(wh_lanes lanes, uint32_t bits) {
  uint32_t low = wh_sum(lanes, bits & 0xffff);
  return wh_sum(lanes, bits >> 16) << 16 | low;
}

#ifndef WH_PORT_MATCH
/* The lanes whose value equals this lane's. */
WH_INLINE wh_lanes wh_match(wh_lanes lanes, uint32_t value) {
  wh_lanes mine = 0;
  for (wh_lanes left = lanes; left;) {
    bool equal = value == wh_shuffle(lanes, value, wh_last_lane(left));
    wh_lanes same = wh_ballot(lanes, equal);
    if (equal) mine = same;
    left &= ~same;
  }
  return mine;
}
#endif

WH_INLINE wh_lanes wh_match64(wh_lanes lanes, uint64_t value) {
  return wh_match(lanes, (uint32_t)value) & wh_match(lanes, wh_high_half(value));
}

/* These add for every lane, with one atomic if they can, and return what its own addition would have found. */
WH_INLINE uint64_t wh_take_number(wh_lanes lanes, uint64_t *word) {
  return wh_from_leader64(lanes, wh_leads(lanes) ? wh_fetch_add(word, wh_count_lanes(lanes)) : 0) + wh_rank(lanes);
}

WH_INLINE uint64_t wh_add_in_turn(wh_lanes lanes, uint64_t *word, uint64_t count, uint64_t unit) {
  if (!(lanes & (lanes - 1)) || wh_any(lanes, count >= (1 << 24) / 64)) return wh_fetch_add(word, count * unit);
  uint32_t before = wh_sum_below(lanes, (uint32_t)count);
  return wh_from_leader64(lanes, wh_leads(lanes) ? wh_fetch_add(word, (before + count) * unit) : 0) + before * unit;
}

#endif
