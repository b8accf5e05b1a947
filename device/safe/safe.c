#include "safe/safe.h"

#include "heap/span.h"
#include "safe/counters.h"
#include "safe/early.h"
#include "safe/front.h"

WH_EXPORT WH_OUT_OF_LINE void *wh_malloc_at_(size_t size, const char *label, const char *place) {
  return wh_front_malloc(wh_the_heap.fast_size, size, WH_GRANULE, wh_called(label, place));
}

WH_EXPORT WH_OUT_OF_LINE void *wh_malloc_marked_(size_t size, const char *label, const char *place) {
  return wh_front_malloc(wh_the_heap.marked_fast_size, size, WH_GRANULE, wh_called(label, place));
}

WH_EXPORT WH_OUT_OF_LINE void *wh_free_at_(void *p, const char *label, const char *place) {
  wh_front_free(p, wh_called(label, place));
  return nullptr;
}

WH_PRIVATE WH_OUT_OF_LINE void *malloc_padded(size_t size, size_t alignment, wh_caller caller) {
  return wh_front_malloc(wh_the_heap.fast_size, size, alignment, caller);
}

WH_FUNCTION void *wh_safe_malloc_aligned(size_t size, size_t alignment, wh_caller caller) {
  if (WH_RARELY(!alignment || alignment & (alignment - 1))) {
    wh_record_fault(WH_FAULT_BAD_ALIGNMENT, alignment, caller);
    return nullptr;
  }
  return alignment <= WH_GRANULE ? wh_malloc_at_(size, caller.label, caller.place)
                                 : malloc_padded(size, alignment, caller);
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_malloc_resume(wh_detour detour, uint32_t wish, wh_caller caller) {
  uint32_t size = wish & 0xffff;
  void *block = wh_small_resume(detour, wh_request_for(size, wish >> 16));
  if (!block) wh_record_refusal(size, caller);
  return block;
}

WH_PRIVATE WH_OUT_OF_LINE void *take_small(wh_request request) {
  void *block;
  wh_detour detour;
  return wh_small_try(request, &block, &detour) ? block : wh_small_resume(detour, request);
}

WH_FUNCTION void *wh_take(uint64_t size, uint64_t alignment) {
  if (!size) size = 1;
  if ((size > wh_the_heap.block_bytes) | (alignment > wh_the_heap.block_bytes)) return nullptr;
  return wh_needs_span(size, alignment) ? wh_span_take(size, wh_pages_for(alignment))
                                        : take_small(wh_request_for((uint32_t)size, (uint32_t)alignment));
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_malloc_general(size_t size, size_t alignment, wh_caller caller) {
  if (wh_the_heap.watches_malloc) return wh_watched_malloc(size, alignment, 0, caller);
  if (!wh_the_heap.control) return wh_early_take(size, alignment);
  void *block = wh_take(size, alignment);
  if (!block) {
    wh_record_refusal(size, caller);
  } else if (wh_the_heap.counting) {
    wh_count_allocation(size, wh_needs_span(size, alignment));
  }
  return block;
}

/* Collective. What follows the two steps of a free. Returns the bytes freed: granules, or what was requested for a
 * span. */
WH_INLINE uint64_t finish_giving(wh_lanes lanes, uint64_t offset, uint32_t granules, uint32_t news) {
  if (news & WH_WATCHED) wh_room_grew(wh_page_of(offset), wh_page_of(offset));
  if (news & WH_SETTLED) wh_cursor_drained(wh_page_of(offset));
  wh_sync(lanes);
  return !granules && offset % WH_PAGE == 0 ? wh_span_give(wh_page_of(offset)) : (uint64_t)granules * WH_GRANULE;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_give(uint64_t offset) {
  wh_lanes lanes = wh_active_lanes();
  uint32_t granules = wh_small_unmark(lanes, offset);
  finish_giving(lanes, offset, granules, wh_small_release(lanes, offset, granules));
}

WH_FUNCTION WH_OUT_OF_LINE void wh_free_general(void *block, wh_caller caller) {
  uint64_t offset = wh_offset_of(block);
  if (wh_the_heap.watches_free && wh_watch_free(block, caller)) return;
  if (offset < wh_the_heap.block_bytes && offset % WH_GRANULE == 0) {
    wh_lanes lanes = wh_active_lanes();
    /* Read first, since the block's next owner writes it again. */
    uint64_t record = wh_the_heap.counters ? wh_read_record(block) : 0;
    uint64_t size = wh_size_of(record, wh_has_annex(record) ? wh_load(wh_record_at(offset) + 1) : 0);
    uint32_t granules = wh_small_unmark(lanes, offset);
    bool freed = wh_free_resume(lanes, block, granules, wh_small_release(lanes, offset, granules), caller);
    if (freed && wh_the_heap.counters) wh_profile_free(wh_handle_in(record), size);
  } else if (wh_early_capacity(block)) {
    wh_early_give(block);
  } else {
    wh_record_bad_free(block, caller);
  }
}

WH_FUNCTION WH_OUT_OF_LINE bool wh_free_resume(wh_lanes lanes, void *block, uint32_t granules, uint32_t news,
                                               wh_caller caller) {
  uint64_t bytes = finish_giving(lanes, wh_offset_of(block), granules, news);
  if (!bytes) {
    wh_record_bad_free(block, caller);
  } else if (wh_the_heap.counting) {
    wh_count_free(bytes, !granules);
  }
  return bytes != 0;
}

WH_FUNCTION size_t wh_block_capacity(const void *block) {
  uint64_t offset = wh_offset_of(block);
  if (offset >= wh_the_heap.block_bytes || offset % WH_GRANULE) return wh_early_capacity(block);
  if (wh_the_heap.level == WH_FULL) {
    uint64_t record = wh_load(wh_record_at(offset));
    return wh_is_held(record) ? wh_body_bytes(wh_size_of(record, wh_load(wh_record_at(offset) + 1))) : 0;
  }
  uint32_t page = wh_page_of(offset);
  uint32_t granule = wh_granule_of(offset);
  uint32_t granules = wh_block_granules(wh_load(wh_marks_at(page, granule)), 1U << wh_index_in_word(granule));
  if (granules || granule) return (size_t)granules * WH_GRANULE;
  return wh_whole_granules(wh_span_bytes(wh_load(&wh_page_at(page)->note)));
}
