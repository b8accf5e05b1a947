/* Allocations that come with contents: zeros, or another block's. */
#include "safe/bytes.h"
#include "safe/front.h"
#include "safe/guards.h"
#include "safe/safe.h"

/* At `full`, the bytes past `size` in its granule are guards. */
WH_INLINE void restore_guards(void *block, size_t size) {
  if (block && wh_the_heap.level == WH_FULL) wh_guard_tail(block, size);
}

WH_FUNCTION void *wh_allocate_zeros(size_t count, size_t size, size_t alignment, wh_caller caller) {
  bool overflows = (count | size) >> 32 && size && count > SIZE_MAX / size;
  void *block = wh_safe_malloc_aligned(overflows ? SIZE_MAX : count * size, alignment, caller);
  if (block) wh_zero_bytes(block, count * size);
  restore_guards(block, count * size);
  return block;
}

WH_FUNCTION void *wh_reallocate(void *block, size_t size, size_t alignment, wh_caller caller) {
  size_t capacity = block && !wh_front_holds(block) ? wh_block_capacity(block) : 0;
  if (block && !capacity) {
    wh_record_bad_free(block, caller);
    return nullptr;
  }
  if (block && size <= capacity && !((uintptr_t)block & (alignment - 1))) {
    if (wh_the_heap.watches_malloc) wh_resize_in_place(block, size, caller);
    wh_front_lend(block, size);
    return block;
  }
  /* `basic` might have had room to stay, so the old block does not count against the limit. */
  bool is_guarded = block && wh_the_heap.level == WH_FULL && wh_offset_of(block) < wh_the_heap.block_bytes;
  uint64_t old_size = is_guarded ? wh_requested_size(block) : capacity;
  void *moved = is_guarded ? wh_watched_malloc(size, alignment, wh_footprint(old_size, 1), caller)
                           : wh_safe_malloc_aligned(size, alignment, caller);
  wh_front_lend(moved, size);
  if (moved && block) wh_copy_bytes(moved, block, size < old_size ? size : old_size);
  restore_guards(moved, size);
  if (moved) wh_free_at_(block, caller.label, caller.place);
  return moved;
}
