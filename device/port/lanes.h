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
WH_INLINE bool wh_leads(wh_lanes lanes) { return lanes >> wh_lane() == 1; }
WH_INLINE uint32_t wh_from_leader(wh_lanes lanes, uint32_t value) {
  return wh_shuffle(lanes, value, wh_last_lane(lanes));
}
WH_INLINE uint64_t wh_from_leader64(wh_lanes lanes, uint64_t value) {
  uint64_t low = wh_from_leader(lanes, (uint32_t)value);
  return (uint64_t)wh_from_leader(lanes, (uint32_t)(value >> 32)) << 32 | low;
}

/* Each lane may load a word at a different moment. This gives all of them one value, and what it acquired. */
WH_INLINE uint64_t wh_load_together(wh_lanes lanes, const uint64_t *word) {
  uint64_t value = wh_leads(lanes) ? wh_load_acquire(word) : 0;
  wh_sync(lanes);
  return wh_from_leader64(lanes, value);
}

enum { WH_SCAN_SHIFT = 8, WH_SCAN_NO_LANE = 128 };

/* The sum of `value` over this lane and those below it. The whole sum must be under 2^24.
 * Each lane follows a link to a lower one, doubling its reach, so gaps in the mask cost nothing. */
WH_INLINE uint32_t wh_running_sum(wh_lanes lanes, uint32_t value) {
  wh_lanes below = lanes & wh_lanes_below();
  uint32_t link = value << WH_SCAN_SHIFT | (below ? wh_last_lane(below) : WH_SCAN_NO_LANE | wh_lane());
  WH_UNROLL
  for (uint32_t reach = 1; reach < sizeof lanes * 8; reach *= 2) {
    /* A finished lane still links to the first lane, so it reads from inside the mask. */
    uint32_t lower = wh_shuffle(lanes, link, link & (sizeof lanes * 8 - 1));
    if (!(link & WH_SCAN_NO_LANE)) link = (link >> WH_SCAN_SHIFT << WH_SCAN_SHIFT) + lower;
  }
  return link >> WH_SCAN_SHIFT;
}

#ifndef WH_PORT_REDUCE
/* The sum must be under 2^24. */
WH_INLINE uint32_t wh_sum(wh_lanes lanes, uint32_t value) { return wh_from_leader(lanes, wh_running_sum(lanes, value)); }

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

#endif
