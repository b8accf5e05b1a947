/* Writing and reading the marks of one small block. layout.h has the format. */
#ifndef WH_HEAP_MARKS_H
#define WH_HEAP_MARKS_H

#include "heap/heap.h"

WH_INLINE uint64_t *wh_marks_at(uint32_t page, uint32_t granule) {
  /* One 32-bit index, which costs less than two 64-bit steps. */
  return wh_the_heap.pages->marks + (page * (uint32_t)(sizeof(wh_page) / sizeof(uint64_t)) + wh_word_of(granule));
}
WH_INLINE uint32_t wh_index_in_word(uint32_t granule) { return granule - wh_word_of(granule) * WH_WORD_GRANULES; }

/* The caller owns the granules. Neighbours may be marking the same word, so it touches only its own bits: it wipes
 * what earlier blocks left under it, then sets its start and its end in one step. */
WH_INLINE void wh_mark_block(uint32_t page, uint32_t start, uint32_t granules) {
  uint32_t index = wh_index_in_word(start);
  uint32_t end = index + granules;
  bool overhangs = end > WH_WORD_GRANULES;
  uint32_t overhang = overhangs ? end - WH_WORD_GRANULES : 0;
  uint32_t past_end = overhangs ? 0 : 1U << end;
  /* In halves, since a GPU's registers have 32 bits. */
  uint32_t keep_high = overhangs ? ~0U << (WH_STARTS_SHIFT - 32) : ~0U;
  uint32_t keep_low = ~(past_end - (1U << index));
  uint32_t set_high = 1U << (WH_STARTS_SHIFT - 32) << index | overhang >> (32 - WH_WORD_GRANULES);
  uint32_t set_low = past_end >> 1 | overhang << WH_WORD_GRANULES;
  uint64_t *word = wh_marks_at(page, start);
  wh_fetch_and(word, wh_join(keep_high, keep_low));
  wh_fetch_or(word, wh_join(set_high, set_low));
}

/* The size of the live block whose start bit is `start`, or zero if `marks` has none there. */
WH_INLINE uint32_t wh_block_granules(uint64_t marks, uint32_t start) {
  uint32_t covered = wh_covered(marks, wh_starts(marks) & start);
  return wh_count_bits(covered) + wh_beyond(marks, covered);
}

#endif
