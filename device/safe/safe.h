/* The bodies of SafeMalloc and SafeFree. Every allocation and free goes through them; they are inline so that
 * malloc and free cost one call, not two. */
#ifndef WH_SAFE_SAFE_H
#define WH_SAFE_SAFE_H

#include "heap/small.h"
#include "safe/record.h"

/* Any lanes. Everything but the fast path: large blocks, and all blocks while they are counted or watched. */
WH_FUNCTION void *wh_malloc_general(size_t size, size_t alignment, wh_caller caller);
WH_FUNCTION void wh_free_general(void *block, wh_caller caller);

/* Any lanes, while there is a profile. */
WH_FUNCTION void *wh_malloc_profiled(size_t size, wh_caller caller);
WH_FUNCTION void *wh_malloc_profiled_aligned(size_t size, size_t alignment, wh_caller caller);
WH_FUNCTION void wh_free_profiled(void *block, wh_caller caller);

/* Any lanes. The heap alone, with nothing counted or recorded. */
WH_FUNCTION void *wh_take(uint64_t size, uint64_t alignment);
WH_FUNCTION void wh_give(uint64_t offset);

/* Any lanes, when the heap watches that call. wh_watch_free returns whether it has dealt with the block. */
WH_FUNCTION void *wh_watched_malloc(size_t size, size_t alignment, uint64_t credit, wh_caller caller);
WH_FUNCTION bool wh_watch_free(void *block, wh_caller caller);
WH_FUNCTION void wh_resize_in_place(void *block, size_t size, wh_caller caller);

/* Collective. The rest of a call that left the fast path. To save a register, `wish` is alignment << 16 | size. */
WH_FUNCTION void *wh_malloc_resume(wh_detour detour, uint32_t wish, wh_caller caller);

/* Collective. The rest of a free whose two steps returned `granules` and `news`. False if it was a bad one. */
WH_FUNCTION bool wh_free_resume(wh_lanes lanes, void *block, uint32_t granules, uint32_t news, wh_caller caller);

WH_INLINE wh_request wh_request_for(uint32_t size, uint32_t alignment) {
  return wh_make_request(wh_greater((size + WH_GRANULE - 1) / WH_GRANULE, 1), alignment / WH_GRANULE);
}

WH_INLINE void *wh_malloc_small(uint32_t size, uint32_t alignment, wh_caller caller) {
  void *block;
  wh_detour detour;
  bool is_done = wh_small_try(wh_request_for(size, alignment), &block, &detour);
  return WH_RARELY(!is_done) ? wh_malloc_resume(detour, alignment << 16 | size, caller) : block;
}

/* `alignment` is a power of two, from WH_GRANULE up. Requests from `fast_size` on leave the fast path. */
WH_INLINE void *wh_malloc_below(uint64_t fast_size, size_t size, size_t alignment, wh_caller caller) {
  if (WH_RARELY(size >= fast_size || alignment >= WH_PAGE)) {
    if (wh_the_heap.profile_mode == WH_NO_PROFILE) return wh_malloc_general(size, alignment, caller);
    return alignment == WH_GRANULE ? wh_malloc_profiled(size, caller)
                                   : wh_malloc_profiled_aligned(size, alignment, caller);
  }
  return wh_malloc_small((uint32_t)size, (uint32_t)alignment, caller);
}

WH_INLINE void *wh_safe_malloc(size_t size, size_t alignment, wh_caller caller) {
  return wh_malloc_below(wh_the_heap.fast_size, size, alignment, caller);
}

WH_INLINE void wh_safe_free(void *block, wh_caller caller) {
  uint64_t offset = wh_offset_of(block);
  if (WH_RARELY(offset >= wh_the_heap.fast_bytes || (uint32_t)offset % WH_GRANULE)) {
    if (offset < wh_the_heap.profiled_fast_bytes && (uint32_t)offset % WH_GRANULE == 0) {
      wh_free_profiled(block, caller);
    } else if (block) {
      wh_free_general(block, caller);
    }
    return;
  }
  wh_lanes lanes = wh_active_lanes();
  uint32_t granules = wh_small_unmark(lanes, offset);
  uint32_t news = wh_small_release(lanes, offset, granules);
  if (WH_RARELY(wh_any(lanes, !granules || news))) wh_free_resume(lanes, block, granules, news, caller);
}

/* Any lanes. SafeMalloc with an alignment, which it checks. */
WH_FUNCTION void *wh_safe_malloc_aligned(size_t size, size_t alignment, wh_caller caller);

/* Any lanes. calloc and realloc with an alignment. */
WH_FUNCTION void *wh_allocate_zeros(size_t count, size_t size, size_t alignment, wh_caller caller);
WH_FUNCTION void *wh_reallocate(void *block, size_t size, size_t alignment, wh_caller caller);

/* The bytes that the live block at `block` can hold, or zero if none starts there. */
WH_FUNCTION size_t wh_block_capacity(const void *block);

/* The record of a block in the heap, where there is a shadow. One that is made from a brief has no site. */
WH_FUNCTION uint64_t wh_read_record(const void *block);

/* The capacity, but as requested, where a record tells that. */
WH_FUNCTION uint64_t wh_requested_size(const void *block);

#endif
