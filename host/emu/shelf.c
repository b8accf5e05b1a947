#include "emu/shelf.h"

#include "emu/machine.h"
#include "runtime/module/module.h"

enum {
  SHARE = 128,         /* of the heap, that all shelves together hold at most */
  MOST_ROOM = 1 << 18, /* granules on one shelf */
  /* Enough for all the stacks, whose sizes' reciprocals add up to less than five. */
  PLACES = 5 * MOST_ROOM,
};

WH_EMU_PER_CORE_ wh_emu_shelf wh_emu_own_shelf;

static struct {
  uint64_t room;
  bool are_closed;
  unsigned open;
} shelves;

void wh_emu_prepare_shelves(unsigned cores) {
  uint64_t granules = ((const wh_heap *)wh_heap_symbol())->block_bytes / WH_GRANULE;
  shelves.room = granules / SHARE / cores < MOST_ROOM ? granules / SHARE / cores : MOST_ROOM;
  shelves.are_closed = granules >= WH_EMU_NO_BLOCK;
}

bool wh_emu_shelves_are_closed(void) { return __atomic_load_n(&shelves.are_closed, __ATOMIC_SEQ_CST); }

static void furnish(wh_emu_shelf *shelf, uint32_t *places) {
  const wh_heap *heap = wh_heap_symbol();
  shelf->blocks = heap->blocks;
  shelf->heap_granules = heap->block_bytes / WH_GRANULE;
  shelf->tags = heap->tags;
  shelf->room = shelves.room;
  for (uint32_t kind = 0; kind < WH_EMU_SHELF_GRANULES; kind++) {
    *(shelf->tops[kind] = places) = WH_EMU_NO_BLOCK;
    places += 1 + (uint32_t)shelves.room / (kind + 1);
  }
}

/* It counts itself first, so that either it sees the closing, or the closer sees it. */
bool wh_emu_open_shelf(bool (*is_affordable)(void), void (*give)(uint64_t block)) {
  static uint32_t *places[WH_EMU_SEATS];
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  wh_emu_set_unscheduled_(true);
  bool opens = !shelf->is_open && !wh_emu_shelves_are_closed();
  if (opens) {
    uint32_t **own = &places[wh_emu_entered->seat];
    if (!*own) *own = wh_this_driver.allocate(PLACES * sizeof **own);
    __atomic_fetch_add(&shelves.open, 1, __ATOMIC_SEQ_CST);
    shelf->is_open = true;
    shelf->give = give;
    if (*own && !wh_emu_shelves_are_closed() && is_affordable()) furnish(shelf, *own);
  }
  wh_emu_set_unscheduled_(false);
  return opens;
}

void wh_emu_clear_shelf(void) {
  wh_emu_shelf *shelf = &wh_emu_own_shelf;
  if (!shelf->is_open) return;
  wh_emu_set_unscheduled_(true);
  for (unsigned kind = 0; kind < WH_EMU_SHELF_GRANULES; kind++) {
    for (const uint32_t *top = shelf->tops[kind]; top && *top != WH_EMU_NO_BLOCK; top--) shelf->give(*top);
  }
  *shelf = (wh_emu_shelf){};
  __atomic_fetch_sub(&shelves.open, 1, __ATOMIC_SEQ_CST);
  wh_emu_set_unscheduled_(false);
}

bool wh_emu_close_shelves(void) {
  __atomic_store_n(&shelves.are_closed, true, __ATOMIC_SEQ_CST);
  wh_emu_clear_shelf();
  return __atomic_load_n(&shelves.open, __ATOMIC_SEQ_CST) == 0;
}
