/* Finds threads that wait for ever while they keep running. It only looks, so it changes no schedule. */
#ifndef WH_EMU_WATCHDOG_H
#define WH_EMU_WATCHDOG_H

#include "emu/machine.h"

/* One for each scheduler that runs at once. All zero at its start. */
typedef struct wh_emu_watch {
  unsigned turns;
  int64_t last_look;
  uint64_t confirmed; /* the suspicion that it last agreed with */
} wh_emu_watch;

/* When a scheduler starts and ends. */
void wh_emu_watch_begin(wh_emu_watch *watch);
void wh_emu_watch_end(void);

/* Between rounds, with the blocks that the scheduler runs. Returns whether it has just seen all of them wait. It fails
 * the launch once all schedulers have seen that for long enough. */
bool wh_emu_look(wh_emu_watch *watch, wh_emu_block *const *blocks, unsigned count);

/* The same, but cheap enough for every turn. `requests` are those of the turn. */
static inline bool wh_emu_glance(wh_emu_watch *watch, unsigned requests, wh_emu_block *const *blocks, unsigned count) {
  return (++watch->turns % 64 == 0 || requests & (1U << WH_EMU_SPIN_ | 1U << WH_EMU_INTERRUPTED_)) &&
         wh_emu_look(watch, blocks, count);
}

/* In a forked child. */
void wh_emu_forget_watches(void);

#endif
