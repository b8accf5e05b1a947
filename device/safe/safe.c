#include "safe/safe.h"

#include <warpheap/warpheap.h>

#include "heap/span.h"
#include "safe/early.h"

WH_EXPORT WH_OUT_OF_LINE void *SafeMalloc(size_t size, const char *label) {
  return wh_safe_malloc(size, WH_GRANULE, label);
}

WH_EXPORT WH_OUT_OF_LINE void *SafeFree(void *p, const char *label) {
  wh_safe_free(p, label);
  return NULL;
}

WH_PRIVATE WH_OUT_OF_LINE void *malloc_padded(size_t size, size_t alignment, const char *label) {
  return wh_safe_malloc(size, alignment, label);
}

WH_FUNCTION void *wh_safe_malloc_aligned(size_t size, size_t alignment, const char *label) {
  if (WH_RARELY(!alignment || alignment & (alignment - 1))) {
    wh_record_fault(WH_FAULT_BAD_ALIGNMENT, alignment, label);
    return NULL;
  }
  return alignment <= WH_GRANULE ? SafeMalloc(size, label) : malloc_padded(size, alignment, label);
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_malloc_resume(wh_detour detour, wh_request request, uint32_t size,
                                                  const char *label) {
  void *block = wh_small_resume(detour, request);
  if (!block) wh_record_refusal(size, label);
  return block;
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_malloc_general(size_t size, size_t alignment, const char *label) {
  void *block = NULL;
  bool is_span = size > WH_PAGE || alignment >= WH_PAGE;
  uint64_t bytes = size ? size : 1;
  if (bytes > wh_the_heap.block_bytes || alignment > wh_the_heap.block_bytes) {
    if (!wh_the_heap.control) return wh_early_take(size, alignment);
  } else if (is_span) {
    block = wh_span_take(bytes, wh_pages_for(alignment));
  } else {
    wh_request request = wh_request_for((uint32_t)size, (uint32_t)alignment);
    wh_detour detour;
    if (!wh_small_try(request, &block, &detour)) block = wh_small_resume(detour, request);
    bytes = wh_whole_granules(bytes);
  }
  if (!block) {
    wh_record_refusal(size, label);
  } else if (wh_the_heap.counting) {
    wh_count_allocation(bytes, is_span);
  }
  return block;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_free_general(void *block, const char *label) {
  uint64_t offset = wh_offset_of(block);
  uint32_t news = 0;
  if (offset < wh_the_heap.block_bytes && offset % WH_GRANULE == 0) {
    wh_lanes lanes = wh_active_lanes();
    uint32_t granules = wh_small_give(lanes, offset, &news);
    wh_free_resume(lanes, block, granules, news, label);
  } else if (wh_early_capacity(block)) {
    wh_early_give(block);
  } else {
    wh_record_bad_free(block, label);
  }
}

WH_FUNCTION WH_OUT_OF_LINE void wh_free_resume(wh_lanes lanes, void *block, uint32_t granules, uint32_t news,
                                               const char *label) {
  uint64_t offset = wh_offset_of(block);
  uint64_t bytes = (uint64_t)granules * WH_GRANULE;
  if (news & WH_WATCHED) wh_room_grew(wh_page_of(offset), wh_page_of(offset));
  if (news & WH_SETTLED) wh_cursor_drained(wh_page_of(offset));
  wh_sync(lanes);
  if (!granules && offset % WH_PAGE == 0) bytes = wh_span_give(wh_page_of(offset));
  if (!bytes) {
    wh_record_bad_free(block, label);
  } else if (wh_the_heap.counting) {
    wh_count_free(bytes, !granules);
  }
}

WH_FUNCTION size_t wh_block_capacity(const void *block) {
  uint64_t offset = wh_offset_of(block);
  if (offset >= wh_the_heap.block_bytes || offset % WH_GRANULE) return wh_early_capacity(block);
  uint32_t page = wh_page_of(offset);
  uint32_t granule = wh_granule_of(offset);
  uint32_t granules = wh_block_granules(wh_load(wh_marks_at(page, granule)), 1U << wh_index_in_word(granule));
  if (granules || granule) return (size_t)granules * WH_GRANULE;
  return wh_whole_granules(wh_span_bytes(wh_load(&wh_page_at(page)->note)));
}
