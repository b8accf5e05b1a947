#include "safe/bytes.h"

/* Neighbouring lanes share their runs, one after another, so that their accesses coalesce. The longer the runs, the
 * more lanes make a team. */
enum { LONGEST_ALONE = 32, LONGEST_FOR_FOUR = 256, LONGEST_FOR_EIGHT = 2048, IN_FLIGHT = 3 };

typedef enum operation { ZERO, POISON, LAY, COPY, COMPARE } operation;

typedef struct run {
  char *at;
  uint64_t bytes; /* LAY: of the block, which starts a granule after `at` */
  const char *from;
} run;

WH_INLINE uint64_t length_of(operation what, run r) {
  return what == LAY ? wh_body_bytes(r.bytes) + (uint64_t)2 * WH_GRANULE : r.bytes;
}

/* Returns the bits that are not poison. */
WH_INLINE uint64_t take_read(operation what, char *to, wh_granule_data value) {
  uint64_t poison = wh_granule_of_bytes(WH_POISON_BYTE).low;
  if (what == COPY) wh_write_granule(to, value);
  return what == COPY ? 0 : (value.low ^ poison) | (value.high ^ poison);
}

/* The granules at every `step` bytes from `first` on. Returns whether any is not poison. */
WH_INLINE bool stride(operation what, run r, uint32_t first, uint32_t step) {
  const char *end = r.at + length_of(what, r);
  char *at = r.at + first;
  if (what < COPY) {
    wh_granule_data value = wh_granule_of_bytes(what == ZERO ? 0 : what == POISON ? WH_POISON_BYTE : WH_FRESH_BYTE);
    const char *plain_end = r.at + WH_GRANULE + r.bytes / WH_GRANULE * WH_GRANULE;
    wh_granule_data last = wh_guarded_from(value, (uint32_t)r.bytes % WH_GRANULE);
    WH_NO_UNROLL
    for (; at < end; at += step) {
      bool is_plain = what != LAY || ((at != r.at) & (at < plain_end));
      wh_write_granule(at, is_plain ? value : at == plain_end ? last : wh_granule_of_bytes(WH_GUARD_BYTE));
    }
    return false;
  }
  const char *from = what == COPY ? r.from + first : at;
  uint64_t unlike = 0;
  WH_NO_UNROLL
  for (; at + (IN_FLIGHT - 1) * (size_t)step < end; at += IN_FLIGHT * (size_t)step, from += IN_FLIGHT * (size_t)step) {
    wh_granule_data values[IN_FLIGHT];
    WH_UNROLL
    for (size_t n = 0; n < IN_FLIGHT; n++) values[n] = wh_read_granule(from + n * step);
    WH_UNROLL
    for (size_t n = 0; n < IN_FLIGHT; n++) unlike |= take_read(what, at + n * step, values[n]);
  }
  WH_NO_UNROLL
  for (; at < end; at += step, from += step) unlike |= take_read(what, at, wh_read_granule(from));
  return unlike != 0;
}

WH_INLINE bool walk(operation what, run mine) {
  wh_lanes lanes = wh_active_lanes();
  uint64_t length = length_of(what, mine);
  uint32_t longest = wh_greatest(lanes, wh_high_half(length) ? UINT32_MAX : (uint32_t)length);
  if (longest <= LONGEST_ALONE || !(lanes & (lanes - 1))) return stride(what, mine, 0, WH_GRANULE);
  uint32_t width = longest <= LONGEST_FOR_FOUR ? 4 : 8;
  wh_lanes team =
      longest > LONGEST_FOR_EIGHT ? lanes : lanes & (wh_lanes)((1U << width) - 1) << (wh_lane() & (0 - width));
  uint32_t first = wh_rank(team) * WH_GRANULE;
  uint32_t step = wh_count_lanes(team) * WH_GRANULE;
  bool unlike = false;
  wh_sync(lanes);
  WH_NO_UNROLL
  for (wh_lanes left = wh_ballot(lanes, length != 0) & team; wh_any(lanes, left != 0);) {
    uint32_t lane = wh_last_lane(left ? left : team);
    run theirs = {(char *)wh_shuffle_pointer(lanes, mine.at, lane), wh_shuffle64(lanes, mine.bytes, lane),
                  what == COPY ? (const char *)wh_shuffle_pointer(lanes, mine.from, lane) : nullptr};
    bool found = left && stride(what, theirs, first, step);
    if (what == COMPARE && wh_ballot(lanes, found) & team && lane == wh_lane()) unlike = true;
    left &= ~((wh_lanes)1 << lane);
  }
  wh_sync(lanes);
  return unlike;
}

WH_INLINE run run_of(void *at, uint64_t bytes, const void *from) {
  run r = {(char *)at, bytes, (const char *)from};
  return r;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_zero_bytes(void *to, uint64_t bytes) { walk(ZERO, run_of(to, bytes, nullptr)); }
WH_FUNCTION WH_OUT_OF_LINE void wh_poison_bytes(void *to, uint64_t bytes) { walk(POISON, run_of(to, bytes, nullptr)); }
WH_FUNCTION WH_OUT_OF_LINE void wh_copy_bytes(void *to, const void *from, uint64_t bytes) {
  walk(COPY, run_of(to, bytes, from));
}
WH_FUNCTION WH_OUT_OF_LINE bool wh_is_poison(void *memory, uint64_t bytes) {
  return !walk(COMPARE, run_of(memory, bytes, nullptr));
}

WH_FUNCTION WH_OUT_OF_LINE void wh_lay_guarded(void *block, uint64_t size) {
  walk(LAY, run_of((char *)block - WH_GRANULE, size, nullptr));
}
