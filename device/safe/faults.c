/* Misuse that every level finds. */
#include "heap/marks.h"
#include "heap/span.h"
#include "safe/record.h"

#define NO_BLOCK UINT64_MAX

WH_FUNCTION WH_OUT_OF_LINE void wh_record_fault(wh_fault_kind kind, uint64_t value, wh_caller caller) {
  if (!wh_the_heap.control) return;
  wh_lanes lanes = wh_match(wh_active_lanes(), kind);
  uint64_t *seen = &wh_the_heap.control->faults_seen.value;
  uint64_t claimed = (uint64_t)1 << kind;
  uint64_t written = claimed << WH_FAULT_KINDS;
  uint64_t faults = wh_load_together(lanes, seen);
  if (faults & written) return;
  if (wh_leads(lanes) && !(faults & claimed) && !(wh_fetch_or(seen, claimed) & claimed)) {
    volatile wh_fault *fault = &wh_the_heap.log->first[kind];
    fault->value = value;
    wh_copy_label(fault->label, caller);
    wh_fence_host();
    fault->recorded = 1;
    wh_fence_host();
    wh_fetch_or(seen, written);
  }
  wh_await_record(lanes, seen, written);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_record_refusal(uint64_t size, wh_caller caller) {
  if (!wh_the_heap.control) return;
  if (wh_the_heap.tallies_findings) wh_tally_call(WH_OUT_OF_MEMORY, wh_who_at(wh_identify(caller, 0)), nullptr, size);
  wh_record_fault(WH_FAULT_OUT_OF_MEMORY, size, caller);
  wh_lanes lanes = wh_active_lanes();
  const uint64_t beyond_any_device = (uint64_t)1 << 40;
  bool summed = size <= (uint64_t)WH_PAGE * 128;
  uint64_t bytes = (uint64_t)wh_sum(lanes, summed ? (uint32_t)(size / WH_GRANULE) + 1 : 0) * WH_GRANULE;
  if (!wh_leads(lanes)) bytes = 0;
  if (!summed && size < beyond_any_device) bytes += size;
  if (bytes) wh_fetch_add(&wh_the_heap.control->refused_bytes.value, bytes);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_record_bad_pop(const void *frame, uint64_t size) {
  if (wh_the_heap.tallies_findings)
    wh_tally_call(WH_STACK_ORDER, wh_who_at(wh_identify(wh_called(nullptr, WH_PLACE_("pop")), WH_ANY_FREE)), frame,
                  size);
  wh_record_fault(WH_FAULT_STACK_ORDER, (uintptr_t)frame, wh_called(nullptr, nullptr));
}

WH_INLINE bool is_in_span(uint32_t page) {
  return (wh_span_pages(wh_load(wh_owners_of(page >> WH_GROUP_SHIFT))) & wh_page_bit(page)) != 0;
}

/* The start of the heap's block that covers an offset. Other warps may be changing the page, so this only picks the
 * wording. */
WH_INLINE uint64_t block_around(uint64_t offset) {
  uint32_t page = wh_page_of(offset);
  if (is_in_span(page)) {
    /* A span that another lane is freeing still has its pages. */
    if (offset % WH_PAGE == 0 && wh_load(&wh_page_at(page)->note) & WH_SPAN_START) return offset;
    WH_NO_UNROLL
    for (; !wh_span_bytes(wh_load(&wh_page_at(page)->note)); page--) {
      if (!page || !is_in_span(page - 1)) return NO_BLOCK;
    }
    uint64_t start = (uint64_t)page * WH_PAGE;
    return offset - start < (uint64_t)wh_pages_for(wh_span_bytes(wh_load(&wh_page_at(page)->note))) * WH_PAGE
               ? start
               : NO_BLOCK;
  }
  uint32_t granule = wh_granule_of(offset);
  uint32_t earlier = (2U << wh_index_in_word(granule)) - 1;
  WH_NO_UNROLL
  for (uint32_t word = wh_word_of(granule) + 1; word--; earlier = WH_WORD_MASK) {
    uint64_t marks = wh_load(&wh_page_at(page)->marks[word]);
    if (!(wh_starts(marks) & earlier)) continue;
    uint32_t index = wh_highest_bit(wh_starts(marks) & earlier);
    uint32_t start = word * WH_WORD_GRANULES + index;
    return start + wh_block_granules(marks, 1U << index) > granule ? wh_offset_of(wh_address(page, start)) : NO_BLOCK;
  }
  return NO_BLOCK;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_record_bad_free(const void *block, wh_caller caller) {
  uint64_t offset = wh_offset_of(block);
  wh_fault_kind kind = WH_FAULT_FOREIGN_FREE;
  uint64_t start = NO_BLOCK;
  if (offset < wh_the_heap.block_bytes) {
    start = block_around(offset);
    if (start != NO_BLOCK && wh_the_heap.level == WH_FULL) start += wh_front_from_start(wh_load(wh_record_at(start)));
    if (start == NO_BLOCK && offset % WH_GRANULE == 0) start = offset;
    kind = start == offset ? WH_FAULT_DOUBLE_FREE : WH_FAULT_INTERIOR_FREE;
  }
  if (wh_the_heap.tallies_findings) {
    bool has_record = wh_the_heap.level != WH_BASIC && start < wh_the_heap.block_bytes &&
                      wh_state_of(wh_load(wh_record_at(start))) != WH_NO_RECORD;
    wh_tally_block(kind == WH_FAULT_DOUBLE_FREE ? WH_DOUBLE_FREE : WH_INVALID_FREE,
                   wh_who_at(wh_identify(caller, WH_ANY_FREE)), has_record ? wh_the_heap.blocks + start : nullptr,
                   block);
  }
  wh_record_fault(kind, (uintptr_t)block, caller);
}
