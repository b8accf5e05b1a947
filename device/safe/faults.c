#include "heap/marks.h"
#include "heap/span.h"
#include "safe/record.h"

WH_INLINE void write_fault(volatile wh_fault *fault, uint64_t value, const char *label) {
  fault->value = value;
  WH_NO_UNROLL
  for (uint32_t n = 0; label && label[n] && n < WH_LABEL_BYTES - 1; n++) fault->label[n] = label[n];
  wh_fence_host();
  fault->recorded = 1;
  wh_fence_host();
}

/* Any caller may be about to trap, or to crash on its NULL, which ends all warps. So none returns until the first has
 * reached the host. The wait is bounded, since that warp may have been suspended. */
WH_FUNCTION WH_OUT_OF_LINE void wh_record_fault(wh_fault_kind kind, uint64_t value, const char *label) {
  enum { LONGEST_WAIT = 4096 };
  if (!wh_the_heap.control) return;
  wh_lanes lanes = wh_match(wh_active_lanes(), kind);
  uint64_t *seen = &wh_the_heap.control->faults_seen.value;
  uint64_t claimed = (uint64_t)1 << kind;
  uint64_t written = claimed << WH_FAULT_KINDS;
  uint64_t faults = wh_load_together(lanes, seen);
  if (faults & written) return;
  if (wh_leads(lanes) && !(faults & claimed) && !(wh_fetch_or(seen, claimed) & claimed)) {
    write_fault(&wh_the_heap.faults->first[kind], value, label);
    wh_fetch_or(seen, written);
  }
  WH_NO_UNROLL
  for (uint32_t waits = 0; waits < LONGEST_WAIT && !(wh_load_together(lanes, seen) & written); waits++)
    wh_back_off(waits / 2);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_record_refusal(uint64_t size, const char *label) {
  if (!wh_the_heap.control) return;
  wh_record_fault(WH_FAULT_OUT_OF_MEMORY, size, label);
  wh_lanes lanes = wh_active_lanes();
  const uint64_t beyond_any_device = (uint64_t)1 << 40;
  bool summed = size <= (uint64_t)WH_PAGE * 128;
  uint64_t bytes = (uint64_t)wh_sum(lanes, summed ? (uint32_t)(size / WH_GRANULE) + 1 : 0) * WH_GRANULE;
  if (!wh_leads(lanes)) bytes = 0;
  if (!summed && size < beyond_any_device) bytes += size;
  if (bytes) wh_fetch_add(&wh_the_heap.control->refused_bytes.value, bytes);
}

/* Whether a live block covers the offset. Other warps may be changing the page, so this only picks the wording. */
WH_INLINE bool is_inside_block(uint64_t offset) {
  uint32_t page = wh_page_of(offset);
  if (wh_span_pages(wh_load(wh_owners_of(page >> WH_GROUP_SHIFT))) & wh_page_bit(page)) {
    /* A span that another lane is freeing still has its pages. */
    return offset % WH_PAGE != 0 || !(wh_load(&wh_page_at(page)->note) & WH_SPAN_START);
  }
  uint32_t granule = wh_granule_of(offset);
  uint32_t earlier = (1U << wh_index_in_word(granule)) - 1;
  WH_NO_UNROLL
  for (uint32_t word = wh_word_of(granule) + 1; word--; earlier = WH_WORD_MASK) {
    uint64_t marks = wh_load(&wh_page_at(page)->marks[word]);
    if (!(wh_starts(marks) & earlier)) continue;
    uint32_t index = wh_highest_bit(wh_starts(marks) & earlier);
    return word * WH_WORD_GRANULES + index + wh_block_granules(marks, 1U << index) > granule;
  }
  return false;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_record_bad_free(const void *block, const char *label) {
  uint64_t offset = wh_offset_of(block);
  wh_fault_kind kind = WH_FAULT_DOUBLE_FREE;
  if (offset >= wh_the_heap.block_bytes) {
    kind = WH_FAULT_FOREIGN_FREE;
  } else if (offset % WH_GRANULE || is_inside_block(offset)) {
    kind = WH_FAULT_INTERIOR_FREE;
  }
  wh_record_fault(kind, (uintptr_t)block, label);
}
