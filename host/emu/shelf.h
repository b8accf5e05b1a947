/* Each core's freed blocks, by size. A block is named by its first granule. device/safe/emu_front.h says why. */
#ifndef WH_EMU_SHELF_H
#define WH_EMU_SHELF_H

#include <warpheap/emu/inner.h>

#include "heap/layout.h"

/* A block's tag, in wh_heap.tags, is its granules while it is live and a shelf may take it; WH_EMU_SHELVED while one
 * has it; and otherwise zero. */
enum { WH_EMU_SHELF_GRANULES = 64, WH_EMU_SHELVED = UINT8_MAX };

/* Lies under each size's stack. */
constexpr uint32_t WH_EMU_NO_BLOCK = UINT32_MAX;

/* All zero while it is not open. It repeats what it needs of the heap, to spare the calls a load each. */
typedef struct wh_emu_shelf {
  char *blocks;
  uint64_t heap_granules;
  uint8_t *tags;
  uint64_t room; /* in granules */
  bool is_open;
  void (*give)(uint64_t block);
  uint32_t *tops[WH_EMU_SHELF_GRANULES]; /* of a stack for each size */
} wh_emu_shelf;

extern WH_EMU_PER_CORE_ wh_emu_shelf wh_emu_own_shelf;

/* ---- In a kernel ---- */

/* The quickest way through malloc. NULL if the shelf has no block of the size. */
static inline void *wh_emu_unshelve(size_t size) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  size_t kind = (size - 1) / WH_GRANULE;
  if (__builtin_expect(kind >= WH_EMU_SHELF_GRANULES, 0)) return nullptr;
  char *block = nullptr;
  wh_emu_set_unscheduled_(true);
  uint32_t *top = shelf->tops[kind];
  if (__builtin_expect(top && *top != WH_EMU_NO_BLOCK, 1)) {
    size_t granule = *top;
    block = shelf->blocks + granule * WH_GRANULE;
    shelf->tops[kind] = top - 1;
    shelf->room += kind + 1;
    __atomic_store_n(&shelf->tags[granule], (uint8_t)(kind + 1), __ATOMIC_RELAXED);
    if (!block) __builtin_unreachable();
  }
  wh_emu_set_unscheduled_(false);
  return block;
}

/* The quickest way through free. Fails if the shelf is full or not open, or the pointer has no size for a tag. */
static inline bool wh_emu_shelve(const void *block) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  wh_emu_set_unscheduled_(true);
  uint64_t offset = (uintptr_t)block - (uintptr_t)shelf->blocks;
  uint64_t granule = offset >> WH_GRANULE_SHIFT | offset << (64 - WH_GRANULE_SHIFT); /* huge if it is not aligned */
  bool is_in_heap = __builtin_expect(granule < shelf->heap_granules, 1);
  size_t kind = (size_t)(is_in_heap ? __atomic_load_n(&shelf->tags[granule], __ATOMIC_RELAXED) : 0) - 1;
  bool fits = __builtin_expect(kind < WH_EMU_SHELF_GRANULES && kind < shelf->room, 1);
  if (fits) {
    shelf->room -= kind + 1;
    *++shelf->tops[kind] = (uint32_t)granule;
    __atomic_store_n(&shelf->tags[granule], WH_EMU_SHELVED, __ATOMIC_RELAXED);
  }
  wh_emu_set_unscheduled_(false);
  return fits;
}

/* Returns whether this call opened it. `give` frees a block in the heap. */
bool wh_emu_open_shelf(bool (*is_affordable)(void), void (*give)(uint64_t block));

/* For the rest of the launch. Returns whether all cores have returned their blocks. */
bool wh_emu_close_shelves(void);
bool wh_emu_shelves_are_closed(void);

/* ---- For schedulers ---- */

/* Before the workers start. */
void wh_emu_prepare_shelves(unsigned cores);

/* Returns this core's blocks to the heap. */
void wh_emu_clear_shelf(void);

#endif
