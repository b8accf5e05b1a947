/* Each core's freed blocks, by size. A block is named by its first granule. device/safe/emu_front.h says why. */
#ifndef WH_EMU_SHELF_H
#define WH_EMU_SHELF_H

#include <warpheap/emu/inner.h>

enum {
  WH_EMU_SHELF_GRANULES = 64,
  WH_EMU_SHELF_ROW = WH_EMU_SHELF_GRANULES + 1,
  WH_EMU_SHELF_PLACES = 1024 * WH_EMU_SHELF_ROW
};

/* What the heap's marks were when a block's size was read from them. */
typedef struct wh_emu_measured {
  const void *block;
  const uint64_t *word;
  uint64_t marks;
  size_t granules;
} wh_emu_measured;

typedef struct wh_emu_shelf {
  int64_t room; /* in granules; zero while it is not open */
  bool is_open;
  uint32_t tops[WH_EMU_SHELF_ROW]; /* by size: where its first empty row starts */
  uint32_t *blocks;                /* rows, each with a place for every size */
  uint8_t *is_shelved;             /* by granule, for all cores: it finds double frees */
  void (*give)(uint64_t block);
  wh_emu_measured measured[WH_EMU_SHELF_ROW]; /* of temporaries, by size */
  const wh_emu_measured *likely;              /* of the size last taken, or NULL */
} wh_emu_shelf;

extern WH_EMU_PER_CORE_ wh_emu_shelf wh_emu_own_shelf;

/* ---- In a kernel ---- */

/* The caller keeps the timer from suspending a thread in this and the next. */
static inline bool wh_emu_unshelve(size_t granules, uint64_t *block) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  size_t top = shelf->tops[granules];
  if (__builtin_expect(top != 0, 1)) {
    *block = shelf->blocks[top - WH_EMU_SHELF_ROW + granules];
    shelf->tops[granules] = (uint32_t)(top - WH_EMU_SHELF_ROW);
    shelf->room += (int64_t)granules;
    __atomic_store_n(&shelf->is_shelved[*block], false, __ATOMIC_RELAXED);
  }
  return top != 0;
}

/* Fails if the shelf is full or not open, or any shelf has the block. */
static inline bool wh_emu_shelve(size_t granules, uint64_t block) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  size_t top = shelf->tops[granules];
  bool fits = shelf->room >= (int64_t)granules && top < WH_EMU_SHELF_PLACES &&
              !__atomic_load_n(&shelf->is_shelved[block], __ATOMIC_RELAXED);
  if (__builtin_expect(fits, 1)) {
    shelf->blocks[top + granules] = (uint32_t)block;
    shelf->tops[granules] = (uint32_t)(top + WH_EMU_SHELF_ROW);
    shelf->room -= (int64_t)granules;
    __atomic_store_n(&shelf->is_shelved[block], true, __ATOMIC_RELAXED);
  }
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
