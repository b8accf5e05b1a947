/* The emulated device while a kernel runs: resident blocks, their warps, and a fiber per lane. */
#ifndef WH_EMU_MACHINE_H
#define WH_EMU_MACHINE_H

#include <warpheap/emu_core.h>

#include "emu/fiber.h"

enum { WH_EMU_MAX_LANES = 64, WH_EMU_MAX_BLOCK = 1024, WH_EMU_RESIDENT = 4096 };

typedef enum wh_emu_operation {
  WH_EMU_SYNC,
  WH_EMU_BALLOT,
  WH_EMU_SHUFFLE,
  WH_EMU_MATCH,
  WH_EMU_SUM,
  WH_EMU_GREATEST
} wh_emu_operation;

typedef struct wh_emu_lane {
  wh_emu_thread thread;
  wh_fiber fiber;
  struct wh_emu_warp *warp;
  const void *place; /* the call that it waits in */
  /* While it waits in a collective: */
  wh_emu_operation operation;
  uint64_t mask, value, result;
  unsigned from;
} wh_emu_lane;

/* Each live lane is in one of the four masks that follow `live`. */
typedef struct wh_emu_warp {
  wh_emu_lane *lanes;
  struct wh_emu_block *block;
  uint64_t live, ready, gathering, in_collective, at_barrier;
  uint64_t wake_at;
  unsigned turns_gathering;
  unsigned queued; /* its place in the scheduler's queue plus one, or zero */
} wh_emu_warp;

typedef struct wh_emu_block {
  wh_emu_warp *warps;
  unsigned warp_count, live_threads, threads_at_barrier;
} wh_emu_block;

/* The lane that is running on this host thread, or NULL. */
extern _Thread_local wh_emu_lane *wh_emu_running;

static inline uint64_t wh_emu_bit(const wh_emu_lane *lane) { return (uint64_t)1 << lane->thread.lane; }
static inline wh_emu_lane *wh_emu_first(const wh_emu_warp *warp, uint64_t lanes) {
  return &warp->lanes[__builtin_ctzll(lanes)];
}

/* scheduler.c */
void wh_emu_make_ready(wh_emu_warp *warp, uint64_t ready);
_Noreturn void wh_emu_fail(wh_emu_status status, const char *what);

/* collectives.c. The running lane has ended, which may complete what others wait for. */
void wh_emu_after_exit(wh_emu_warp *warp);

#endif
