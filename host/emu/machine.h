/* The emulated device while a kernel runs.
 *
 * A scheduler picks some lanes of one warp: a *round*. Each runs on its own fiber until it has a request, and then
 * switches straight to the next; the last one returns to the scheduler, which settles all their requests at once.
 *
 * A *seat* holds one resident block. Seat n belongs to worker n, a host thread, because __shared__ variables are
 * thread-local. Worker 0 is the thread that launches. */
#ifndef WH_EMU_MACHINE_H
#define WH_EMU_MACHINE_H

#include <warpheap/emu/inner.h>

#include "emu/fiber.h"

enum {
  WH_EMU_MAX_LANES = 64,
  WH_EMU_MAX_BLOCK = 1024,
  WH_EMU_RESIDENT = 4096, /* threads that may wait for each other */
  WH_EMU_MAX_CORES = 128,
  WH_EMU_SEATS = WH_EMU_MAX_CORES + WH_EMU_RESIDENT / 32,
  WH_EMU_REMEMBERED_STATES = 12,
};

/* After the lanes of a block's threads come one that runs them in a plain loop, and one that stands for the scheduler.
 */
enum { WH_EMU_RUNNER = WH_EMU_MAX_BLOCK, WH_EMU_HOST };

typedef wh_emu_lane_ wh_emu_lane;

/* What a switch does not need. */
typedef struct wh_emu_lane_annex {
  wh_fiber fiber;
  wh_emu_thread self; /* filled in on demand */
  /* For the watchdog. */
  uint64_t polled_address;
  uint32_t states[WH_EMU_REMEMBERED_STATES];
  unsigned state_count;
} wh_emu_lane_annex;

/* Each live lane is in one of the four masks that follow `live`. */
typedef struct wh_emu_warp {
  wh_emu_lane *lanes;
  struct wh_emu_block *block;
  uint64_t launched, live, ready, gathering, in_collective, at_barrier;
  uint64_t linked;  /* the lanes that `next` leads through in order, if any */
  uint64_t pollers; /* since the watchdog last looked */
  unsigned rounds_gathering;
  /* For seeded schedules. */
  uint64_t wake_at;
  unsigned queued; /* its place in the queue plus one, or zero */
} wh_emu_warp;

typedef struct wh_emu_block {
  unsigned seat;
  uint64_t number, end; /* it has the blocks before `end` to itself */
  wh_dim3 index;
  unsigned live_threads, threads_at_barrier;
  const wh_emu_lane *first_at_barrier;
  unsigned requests;     /* a bit for each operation, since a scheduler cleared it */
  unsigned sleep;        /* the longest, likewise */
  uint64_t steps;        /* that lanes have taken since the watchdog last looked */
  bool has_moved;        /* a thread ended or an atomic changed memory, likewise */
  bool has_polled;       /* since it last moved */
  bool has_opened;       /* a barrier, since a scheduler cleared it */
  uint64_t prepared_for; /* the launch that the lanes were last set up for */
  unsigned used_lanes;
  const void *host_thread; /* that its fibers last ran on */
  void *dynamic_shared;
  size_t shared_bytes;
  wh_emu_warp warps[WH_EMU_MAX_BLOCK / 32];
  wh_emu_lane lanes[WH_EMU_BLOCK_LANES_];
  wh_emu_operands_ operands[WH_EMU_BLOCK_LANES_];
  wh_emu_lane_annex annexes[WH_EMU_BLOCK_LANES_];
} wh_emu_block;

typedef struct wh_emu_settings {
  uint64_t seed;
  unsigned lanes, cores;
  bool is_strict;
  double patience; /* in seconds */
} wh_emu_settings;

/* The one launch that is running. Only the failure changes meanwhile. */
typedef struct wh_emu_job {
  wh_emu_launch_ launch;
  wh_emu_settings settings;
  wh_emu_loops_ loops;
  unsigned tag;
  uint64_t serial;           /* from one */
  uint64_t launches_of_seed; /* since the seed was set */
  uint64_t block_count;
  unsigned block_threads, block_warps;
  unsigned resident_blocks; /* that WH_EMU_RESIDENT allows */
  bool is_sanitized;

  wh_emu_status status;
  char failure[512];
  const wh_emu_block *failed_block; /* NULL if all blocks are concerned */
} wh_emu_job;

extern wh_emu_job wh_emu_the_job;
extern wh_emu_block *wh_emu_seats[WH_EMU_SEATS];

/* The block that this host thread runs. */
extern thread_local wh_emu_block *wh_emu_entered;

static inline wh_emu_lane_annex *wh_emu_annex_of(wh_emu_block *block, const wh_emu_lane *lane) {
  return &block->annexes[lane - block->lanes];
}

static inline bool wh_emu_has_failed(void) {
  return __atomic_load_n(&wh_emu_the_job.status, __ATOMIC_RELAXED) != WH_EMU_OK;
}

static inline wh_emu_operation_ wh_emu_operation_of(const wh_emu_lane *lane) {
  return (wh_emu_operation_)(lane->request % WH_EMU_WHOLE_WARP_);
}
static inline unsigned wh_emu_line_of(const wh_emu_lane *lane) { return lane->request >> WH_EMU_LINE_SHIFT_; }
static inline unsigned wh_emu_count(uint64_t lanes) { return (unsigned)__builtin_popcountll(lanes); }
static inline wh_emu_lane *wh_emu_first(const wh_emu_warp *warp, uint64_t lanes) {
  return &warp->lanes[__builtin_ctzll(lanes)];
}

/* ---- block.c: on the seat's worker, unless the program has no __shared__ variable ---- */

/* Ready for this launch; NULL if the launch has failed for want of memory. */
wh_emu_block *wh_emu_take_seat(unsigned seat);

/* Between launches. */
void wh_emu_clear_seats(void);

/* Makes all threads of block `number` ready. */
void wh_emu_start_block(wh_emu_block *block);

/* Runs the blocks from `number` to `end` in a plain loop, with no switch, until a thread has a request. Its block then
 * goes on as if it had been started. Returns whether all have ended instead. */
bool wh_emu_run_straight(wh_emu_block *block);

/* Makes the index variables those of this block. */
void wh_emu_enter_block(wh_emu_block *block);

/* Runs a round of ready lanes, in the order of their numbers from `first` on and then round. */
void wh_emu_run_round(wh_emu_warp *warp, uint64_t lanes, unsigned first);

/* ---- collectives.c ---- */

/* Acts on the requests of the lanes that have just run. */
void wh_emu_settle(wh_emu_warp *warp, uint64_t lanes);

/* Makes the lanes ready that ask who is active at the same place as `lane`. */
void wh_emu_release_gathered(wh_emu_warp *warp, const wh_emu_lane *lane);

bool wh_emu_same_place(const wh_emu_lane *a, const wh_emu_lane *b);

/* ---- The schedulers: parallel.c for seed 0, seeded.c for the rest ---- */

void wh_emu_run_parallel(void);
void wh_emu_run_seeded(void);

#endif
