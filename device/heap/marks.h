/* Writing and reading the marks of one small block. layout.h has the format. */
#ifndef WH_HEAP_MARKS_H
#define WH_HEAP_MARKS_H

#include "heap/heap.h"

WH_INLINE uint64_t *wh_marks_at(uint32_t page, uint32_t granule) {
  return &wh_page_at(page)->marks[wh_word_of(granule)];
}
WH_INLINE uint32_t wh_index_in_word(uint32_t granule) { return granule - wh_word_of(granule) * WH_WORD_GRANULES; }

/* The caller owns the granules. Neighbours may be marking the same word, so it touches only its own bits: it wipes
 * what earlier blocks left under it, then sets its start and its end in one step. */
WH_INLINE void wh_mark_block(uint32_t page, uint32_t start, uint32_t granules) {
  uint32_t index = wh_index_in_word(start);
  uint32_t end = index + granules;
  /* Counted from the first end bit; the overhang follows the last. */
  uint64_t ending = end <= WH_WORD_GRANULES ? (uint64_t)(1U << (end - 1))
                                            : (uint64_t)(end - WH_WORD_GRANULES) << WH_WORD_GRANULES;
  uint64_t stale = (end <= WH_WORD_GRANULES ? (uint64_t)(1U << end) : 0) - (1U << index);
  uint64_t *word = wh_marks_at(page, start);
  wh_fetch_and(word, ~(stale << WH_WORD_GRANULES));
  wh_fetch_or(word, ending << WH_WORD_GRANULES | 1U << index);
}

/* The size of the live block whose start bit is `start`, or zero if `marks` has none there. */
WH_INLINE uint32_t wh_block_granules(uint64_t marks, uint32_t start) {
  uint32_t covered = wh_covered(marks, (uint32_t)marks & start);
  return wh_count_bits(covered) + wh_beyond(marks, covered);
}

#endif
