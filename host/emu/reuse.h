/* The quickest way through malloc and free: from and to this core's shelf. device/safe/emu_front.h has the rest. */
#ifndef WH_EMU_REUSE_H
#define WH_EMU_REUSE_H

#include "emu/shelf.h"
#include "heap/marks.h"

WH_INLINE bool wh_emu_reuse(size_t size, void **block) {
  size_t granules = (size - 1) / WH_GRANULE + 1;
  if (WH_RARELY(granules > WH_EMU_SHELF_GRANULES)) return false;
  uint64_t granule = 0;
  wh_emu_set_unscheduled_(true);
  bool has_one = wh_emu_unshelve(granules, &granule);
  wh_emu_own_shelf.likely = &wh_emu_own_shelf.measured[granules];
  wh_emu_set_unscheduled_(false);
  *block = wh_the_heap.blocks + granule * WH_GRANULE;
  return has_one;
}

/* Fails unless it is a small block that a shelf could hold. */
WH_INLINE bool wh_emu_measure(const void *block, wh_emu_measured *found) {
  uint64_t offset = wh_offset_of(block);
  if (WH_RARELY(offset >= wh_the_heap.fast_bytes || offset % WH_GRANULE)) return false;
  const uint64_t *word = wh_marks_at(wh_page_of(offset), wh_granule_of(offset));
  uint64_t marks = wh_load_cached(word);
  uint32_t covered = wh_covered(marks, wh_starts(marks) & 1U << wh_index_in_word(wh_granule_of(offset)));
  /* wh_block_granules, without a branch that a processor cannot predict. */
  uint32_t granules = wh_count_bits(covered) + (covered >> WH_WORD_GRANULES) * wh_beyond(marks, UINT32_MAX);
  *found = (wh_emu_measured){block, word, marks, granules};
  return !WH_RARELY(granules - 1 >= WH_EMU_SHELF_GRANULES);
}

/* Temporaries of one size keep getting the same block, whose size holds for as long as its marks do. */
WH_INLINE bool wh_emu_keep_for_reuse(const void *block) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  uint64_t granule = wh_offset_of(block) / WH_GRANULE;
  wh_emu_measured found;
  bool is_kept;
  wh_emu_set_unscheduled_(true);
  const wh_emu_measured *likely = shelf->likely;
  if (__builtin_expect(likely && likely->block == block && block && wh_load_cached(likely->word) == likely->marks, 1)) {
    is_kept = wh_emu_shelve(likely->granules, granule);
  } else {
    is_kept = wh_emu_measure(block, &found) && wh_emu_shelve(found.granules, granule);
    if (WH_RARELY(is_kept && likely == &shelf->measured[found.granules])) shelf->measured[found.granules] = found;
  }
  wh_emu_set_unscheduled_(false);
  return is_kept;
}

#endif
