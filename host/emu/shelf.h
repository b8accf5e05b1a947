/* Each core's freed blocks, by size. A block is named by its first granule. device/safe/emu_front.h says why. */
#ifndef WH_EMU_SHELF_H
#define WH_EMU_SHELF_H

#include <warpheap/emu/inner.h>

enum { WH_EMU_SHELF_GRANULES = 64, WH_EMU_SHELF_DEPTH = 1024 };

typedef struct wh_emu_shelf {
  int64_t room; /* in granules; zero while it is not open */
  bool is_open;
  uint16_t counts[WH_EMU_SHELF_GRANULES + 1];
  uint32_t (*blocks)[WH_EMU_SHELF_GRANULES + 1]; /* by depth, then size */
  uint8_t *is_shelved;                           /* by granule, for all cores: it finds double frees */
  void (*give)(uint64_t block);
} wh_emu_shelf;

extern _Thread_local wh_emu_shelf wh_emu_own_shelf;

/* ---- In a kernel. The timer must not suspend a thread in the middle of these. ---- */

static inline bool wh_emu_unshelve(uint32_t granules, uint64_t *block) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  wh_emu_set_unscheduled_(true);
  unsigned count = shelf->counts[granules];
  if (__builtin_expect(count != 0, 1)) {
    *block = shelf->blocks[count - 1][granules];
    shelf->counts[granules] = (uint16_t)(count - 1);
    shelf->room += granules;
    __atomic_store_n(&shelf->is_shelved[*block], false, __ATOMIC_RELAXED);
  }
  wh_emu_set_unscheduled_(false);
  return count != 0;
}

/* Fails if the shelf is full or not open, or any shelf has the block. */
static inline bool wh_emu_shelve(uint32_t granules, uint64_t block) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  wh_emu_set_unscheduled_(true);
  unsigned count = shelf->counts[granules];
  bool fits = shelf->room >= granules && count < WH_EMU_SHELF_DEPTH &&
              !__atomic_load_n(&shelf->is_shelved[block], __ATOMIC_RELAXED);
  if (__builtin_expect(fits, 1)) {
    shelf->blocks[count][granules] = (uint32_t)block;
    shelf->counts[granules] = (uint16_t)(count + 1);
    shelf->room -= granules;
    __atomic_store_n(&shelf->is_shelved[block], true, __ATOMIC_RELAXED);
  }
  wh_emu_set_unscheduled_(false);
  return fits;
}

/* Returns whether this call opened it. `give` frees a block in the heap. */
bool wh_emu_open_shelf(bool (*is_affordable)(void), void (*give)(uint64_t block));

bool wh_emu_is_shelved(uint64_t block);

/* For the rest of the launch. Returns whether all cores have returned their blocks. */
bool wh_emu_close_shelves(void);
bool wh_emu_shelves_are_closed(void);

/* ---- For schedulers ---- */

/* Before the workers start. */
void wh_emu_prepare_shelves(unsigned cores);

/* Returns this core's blocks to the heap. */
void wh_emu_clear_shelf(void);

#endif
