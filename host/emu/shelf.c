#include "emu/shelf.h"

#include "emu/machine.h"
#include "runtime/module/module.h"

/* All shelves together hold at most this share of the heap. */
enum { SHARE = 128 };

WH_EMU_PER_CORE_ wh_emu_shelf wh_emu_own_shelf;

static struct {
  uint8_t *is_shelved; /* all zero between launches */
  size_t granules;
  int64_t room;
  bool are_closed;
  unsigned open;
} shelves;

static void *reserve(size_t bytes) { return wh_this_driver.allocate(bytes); }

void wh_emu_prepare_shelves(unsigned cores) {
  size_t granules = ((const wh_heap *)wh_heap_symbol())->block_bytes / WH_GRANULE;
  if (granules != shelves.granules) {
    if (shelves.is_shelved) wh_this_driver.release(shelves.is_shelved, shelves.granules);
    shelves.is_shelved = granules && granules <= UINT32_MAX ? reserve(granules) : NULL;
    shelves.granules = granules;
  }
  shelves.room = (int64_t)(granules / SHARE / cores);
  shelves.are_closed = !shelves.is_shelved;
}

bool wh_emu_is_shelved(uint64_t block) {
  return block < shelves.granules && shelves.is_shelved &&
         __atomic_load_n(&shelves.is_shelved[block], __ATOMIC_RELAXED);
}

bool wh_emu_shelves_are_closed(void) { return __atomic_load_n(&shelves.are_closed, __ATOMIC_SEQ_CST); }

/* It counts itself first, so that either it sees the closing, or the closer sees it. */
bool wh_emu_open_shelf(bool (*is_affordable)(void), void (*give)(uint64_t block)) {
  static void *memory[WH_EMU_SEATS];
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  wh_emu_set_unscheduled_(true);
  bool opens = !shelf->is_open && !wh_emu_shelves_are_closed();
  if (opens) {
    void **own = &memory[wh_emu_entered->seat];
    if (!*own) *own = reserve(WH_EMU_SHELF_PLACES * sizeof *shelf->blocks);
    __atomic_fetch_add(&shelves.open, 1, __ATOMIC_SEQ_CST);
    *shelf = (wh_emu_shelf){.room = *own && !wh_emu_shelves_are_closed() && is_affordable() ? shelves.room : 0,
                            .is_open = true,
                            .give = give,
                            .blocks = *own,
                            .is_shelved = shelves.is_shelved};
  }
  wh_emu_set_unscheduled_(false);
  return opens;
}

void wh_emu_clear_shelf(void) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  if (!shelf->is_open) return;
  wh_emu_set_unscheduled_(true);
  for (unsigned granules = 1; granules <= WH_EMU_SHELF_GRANULES; granules++) {
    for (unsigned row = 0; row < shelf->tops[granules]; row += WH_EMU_SHELF_ROW) {
      __atomic_store_n(&shelf->is_shelved[shelf->blocks[row + granules]], false, __ATOMIC_RELAXED);
      shelf->give(shelf->blocks[row + granules]);
    }
  }
  *shelf = (wh_emu_shelf){0};
  __atomic_fetch_sub(&shelves.open, 1, __ATOMIC_SEQ_CST);
  wh_emu_set_unscheduled_(false);
}

bool wh_emu_close_shelves(void) {
  __atomic_store_n(&shelves.are_closed, true, __ATOMIC_SEQ_CST);
  wh_emu_clear_shelf();
  return __atomic_load_n(&shelves.open, __ATOMIC_SEQ_CST) == 0;
}
