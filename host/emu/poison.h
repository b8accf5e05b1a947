/* Tells the sanitizers, if the program has any, which bytes of the heap the program may use, and when. The heap's own
 * code is never built with them. */
#ifndef WH_EMU_POISON_H
#define WH_EMU_POISON_H

#include <sanitizer/asan_interface.h>
#include <sanitizer/tsan_interface.h>
#include <stddef.h>

#pragma weak __asan_poison_memory_region
#pragma weak __tsan_acquire
#pragma weak __tsan_release

static inline bool wh_emu_poisons(void) { return __asan_poison_memory_region != nullptr; }

static inline bool wh_emu_has_sanitizer(void) { return wh_emu_poisons() || __tsan_acquire != nullptr; }

/* ThreadSanitizer cannot see the fences by which a block passes from its last owner to its next. */
static inline void wh_emu_hand_over(void *heap) {
  if (!__tsan_acquire) return;
  __tsan_acquire(heap);
  __tsan_release(heap);
}

/* Any core. Of a block's `capacity`, the first `size` bytes may be used. */
void wh_emu_expose(const void *block, size_t size, size_t capacity);

/* The driver's. All blocks of a heap at `start` are free; or, with no bytes, there is no heap. */
void wh_emu_poison_heap(const char *start, size_t bytes);

/* memcpy, which may read what is poisoned. */
void wh_emu_copy_unchecked(void *to, const void *from, size_t bytes);

#endif
