#include "safe/bytes.h"

enum {
  /* A run longer than this is shared among the warp's lanes, whose accesses then coalesce. */
  LONGEST_ALONE = 8,
  IN_FLIGHT = 3,
};

typedef enum operation { SET, COPY, COMPARE } operation;

typedef struct run {
  wh_granule_data *to;
  const wh_granule_data *from;
  uint64_t granules;
} run;

/* Returns the bits that differ from the pattern. */
WH_INLINE uint64_t apply(operation what, run r, uint64_t index, wh_granule_data value, uint64_t pattern) {
  if (what != COMPARE) wh_write_granule(&r.to[index], value);
  return what == COMPARE ? (value.low ^ pattern) | (value.high ^ pattern) : 0;
}

/* Every `step`th granule from `first` on. Returns whether any differs. */
WH_INLINE bool stride(operation what, run r, uint64_t pattern, uint64_t first, uint32_t step) {
  const wh_granule_data repeated = {pattern, pattern};
  uint64_t unlike = 0;
  WH_NO_UNROLL
  for (; what != SET && first + (uint64_t)(IN_FLIGHT - 1) * step < r.granules; first += (uint64_t)IN_FLIGHT * step) {
    wh_granule_data values[IN_FLIGHT];
    WH_UNROLL
    for (uint64_t n = 0; n < IN_FLIGHT; n++) values[n] = wh_read_granule(&r.from[first + n * step]);
    WH_UNROLL
    for (uint64_t n = 0; n < IN_FLIGHT; n++) unlike |= apply(what, r, first + n * step, values[n], pattern);
  }
  for (; first < r.granules; first += step)
    unlike |= apply(what, r, first, what == SET ? repeated : wh_read_granule(&r.from[first]), pattern);
  return unlike != 0;
}

WH_INLINE bool walk(operation what, void *to, const void *from, uint32_t byte, uint64_t bytes) {
  wh_lanes lanes = wh_active_lanes();
  run mine = {(wh_granule_data *)to, (const wh_granule_data *)from, wh_whole_granules(bytes) / WH_GRANULE};
  wh_lanes long_ones = wh_ballot(lanes, mine.granules > LONGEST_ALONE);
  bool unlike = mine.granules <= LONGEST_ALONE && stride(what, mine, wh_repeated(byte), 0, 1);
  if (!long_ones) return unlike;
  wh_sync(lanes);
  for (; long_ones; long_ones &= long_ones - 1) {
    uint32_t lane = wh_first_lane(long_ones);
    run theirs = {what == COMPARE ? NULL : (wh_granule_data *)wh_shuffle_pointer(lanes, to, lane),
                  what == SET ? NULL : (const wh_granule_data *)wh_shuffle_pointer(lanes, from, lane),
                  wh_shuffle64(lanes, mine.granules, lane)};
    uint64_t pattern = what == COPY ? 0 : wh_repeated(wh_shuffle(lanes, byte, lane));
    bool found = stride(what, theirs, pattern, wh_rank(lanes), wh_count_lanes(lanes));
    if (what == COMPARE && wh_any(lanes, found) && lane == wh_lane()) unlike = true;
  }
  wh_sync(lanes);
  return unlike;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_set_bytes(void *to, uint32_t byte, uint64_t bytes) { walk(SET, to, NULL, byte, bytes); }

WH_FUNCTION WH_OUT_OF_LINE void wh_copy_bytes(void *to, const void *from, uint64_t bytes) {
  walk(COPY, to, from, 0, bytes);
}

WH_FUNCTION WH_OUT_OF_LINE bool wh_has_only(const void *memory, uint32_t byte, uint64_t bytes) {
  return !walk(COMPARE, NULL, memory, byte, bytes);
}
