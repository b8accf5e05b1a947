/* Writing and reading the marks of one small block. layout.h has the format. */
#ifndef WH_HEAP_MARKS_H
#define WH_HEAP_MARKS_H

#include "heap/heap.h"

WH_INLINE uint64_t *wh_marks_at(uint32_t page, uint32_t granule) {
  /* One 32-bit index, which costs less than two 64-bit steps. */
  return wh_the_heap.pages->marks + (page * (uint32_t)(sizeof(wh_page) / sizeof(uint64_t)) + wh_word_of(granule));
}
WH_INLINE uint32_t wh_index_in_word(uint32_t granule) { return granule - wh_word_of(granule) * WH_WORD_GRANULES; }

/* The bits to keep of a word, when `granules` from `index` on are wiped. In halves, since registers have 32 bits. */
WH_INLINE uint64_t wh_marks_outside(uint32_t index, uint32_t granules) {
  bool overhangs = index + granules > WH_WORD_GRANULES;
  return wh_join(overhangs ? ~0U << (WH_STARTS_SHIFT - 32) : ~0U,
                 ~((overhangs ? 0 : 1U << (index + granules)) - (1U << index)));
}

WH_INLINE uint64_t wh_marks_of(uint32_t index, uint32_t granules) {
  uint32_t last = index + granules - 1;
  uint32_t overhang = wh_greater(last, WH_WORD_GRANULES - 1) - (WH_WORD_GRANULES - 1);
  uint32_t high = 1U << (WH_STARTS_SHIFT - 32) << index | overhang >> (32 - WH_WORD_GRANULES);
  return wh_join(high, overhang ? overhang << WH_WORD_GRANULES : 1U << last);
}

/* The caller owns the granules. Others may be marking the same word, so it touches only its own bits: it wipes what
 * earlier blocks left under it, then sets its start and its end in one step. */
WH_INLINE void wh_mark_block(uint32_t page, uint32_t start, uint32_t granules) {
  wh_fetch_and(wh_marks_at(page, start), wh_marks_outside(wh_index_in_word(start), granules));
  wh_fetch_or(wh_marks_at(page, start), wh_marks_of(wh_index_in_word(start), granules));
}

/* Collective. wh_mark_block with about half the atomics, for a block in a row of equal ones that reaches `behind`
 * granules back from its start and `ahead` granules on. */
WH_INLINE void wh_mark_in_row(wh_lanes lanes, uint32_t page, uint32_t start, uint32_t granules, uint32_t behind,
                              uint32_t ahead) {
  uint64_t *word = wh_marks_at(page, start);
  uint32_t index = wh_index_in_word(start);
  if (granules < WH_WORD_GRANULES) {
    /* The first block in each word wipes, for all. */
    if (wh_lesser(index, behind) < granules) wh_fetch_and(word, wh_marks_outside(index, ahead));
    wh_sync(lanes);
    wh_fetch_or(word, wh_marks_of(index, granules));
  } else if (behind >= index) {
    wh_exchange(word, wh_marks_of(index, granules)); /* no other block can start in the word */
  } else {
    wh_mark_block(page, start, granules);
  }
}

/* The size of the live block whose start bit is `start`, or zero if `marks` has none there. */
WH_INLINE uint32_t wh_block_granules(uint64_t marks, uint32_t start) {
  uint32_t covered = wh_covered(marks, wh_starts(marks) & start);
  return wh_count_bits(covered) + wh_beyond(marks, covered);
}

#endif
