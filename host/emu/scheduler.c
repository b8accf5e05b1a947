#include "emu/scheduler.h"

#include <inttypes.h>
#include <stdio.h>

#include "emu/machine.h"

enum {
  MAX_BLOCKS = WH_EMU_RESIDENT / 32,
  CALM_YIELDS = 64,    /* with seed 0, a lane gives way at one yield in this many */
  GATHER_TURNS = 4096, /* how long lanes wait for a warp-mate that keeps running */
  LONGEST_STALL = 1 << 14,
  MOST_REPORTED = 8,
};

_Thread_local wh_emu_lane *wh_emu_running;

static wh_emu_lane lanes[WH_EMU_RESIDENT];
static wh_emu_warp warps[MAX_BLOCKS];
static wh_emu_block blocks[MAX_BLOCKS];

static struct {
  wh_emu_job job;
  wh_emu_status status;
  uint64_t random, now, yields;
  uint64_t blocks_started, block_count;
  unsigned block_threads, resident_blocks;
  wh_emu_warp *queue[MAX_BLOCKS]; /* warps with a lane that is ready or gathering */
  unsigned queued, turn;
} run;

/* SplitMix64. */
static uint32_t random_below(uint32_t limit) {
  uint64_t z = run.random += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return (uint32_t)((z >> 32) * limit >> 32);
}

static bool by_chance(uint32_t one_in) { return run.job.seed && random_below(one_in) == 0; }

static wh_emu_lane *pick_lane(const wh_emu_warp *warp, uint64_t among) {
  unsigned from = run.job.seed ? random_below(run.job.lanes) : (unsigned)(run.yields / CALM_YIELDS % run.job.lanes);
  return wh_emu_first(warp, among >> from ? among >> from << from : among);
}

void wh_emu_make_ready(wh_emu_warp *warp, uint64_t ready) {
  warp->ready |= ready;
  if (!ready || warp->queued) return;
  run.queue[run.queued] = warp;
  warp->queued = ++run.queued;
}

static void dequeue(wh_emu_warp *warp) {
  wh_emu_warp *last = run.queue[--run.queued];
  run.queue[warp->queued - 1] = last;
  last->queued = warp->queued;
  warp->queued = 0;
}

const wh_emu_thread *wh_emu_self(void) { return wh_emu_running ? &wh_emu_running->thread : NULL; }

void wh_emu_yield(void) {
  if (wh_emu_running && (run.job.seed || ++run.yields % CALM_YIELDS == 0)) wh_fiber_suspend(false);
}

/* A step of the scheduler stands for a few nanoseconds. */
void wh_emu_sleep(unsigned nanoseconds) {
  wh_emu_running->warp->wake_at = run.now + nanoseconds;
  run.yields += CALM_YIELDS;
  wh_fiber_suspend(false);
}

static void describe(const wh_emu_lane *lane, uint64_t mask, const char *state) {
  const wh_emu_thread *t = &lane->thread;
  fprintf(stderr, "  block (%u,%u,%u), thread (%u,%u,%u), lanes 0x%" PRIx64 ": %s at %p\n", t->block_index.x,
          t->block_index.y, t->block_index.z, t->thread_index.x, t->thread_index.y, t->thread_index.z, mask, state,
          lane->place);
}

static void announce(wh_emu_status status, const char *what) {
  run.status = status;
  fprintf(stderr, "warpheap: emulator: %s (seed %" PRIu64 ", %u lanes)\n", what, run.job.seed, run.job.lanes);
}

void wh_emu_fail(wh_emu_status status, const char *what) {
  wh_emu_lane *lane = wh_emu_running;
  wh_emu_running = NULL; /* whatever stdio allocates is the host's */
  announce(status, what);
  describe(lane, wh_emu_bit(lane), "stopped");
  for (;;) wh_fiber_suspend(true);
}

void wh_emu_trap(void) {
  wh_emu_running->place = __builtin_return_address(0);
  wh_emu_fail(WH_EMU_TRAP, "a thread trapped");
}

static void report_deadlock(void) {
  announce(WH_EMU_DEADLOCK, "deadlock: every thread waits at a barrier or a collective");
  unsigned reported = 0;
  for (unsigned n = 0; n < run.resident_blocks * blocks[0].warp_count && reported < MOST_REPORTED; n++) {
    const wh_emu_warp *warp = &warps[n];
    if (warp->in_collective) describe(wh_emu_first(warp, warp->in_collective), warp->in_collective, "in a collective");
    if (warp->at_barrier) describe(wh_emu_first(warp, warp->at_barrier), warp->at_barrier, "at the barrier");
    reported += warp->live != 0;
  }
}

static void run_thread(void) {
  run.job.kernel(run.job.argument);
  wh_emu_warp *warp = wh_emu_running->warp;
  warp->live &= ~wh_emu_bit(wh_emu_running);
  warp->ready &= warp->live;
  warp->block->live_threads--;
  wh_emu_after_exit(warp);
}

static wh_dim3 index_in(wh_dim3 shape, uint64_t n) {
  return (wh_dim3){(unsigned)(n % shape.x), (unsigned)(n / shape.x % shape.y), (unsigned)(n / shape.x / shape.y)};
}

static void start_block(wh_emu_block *block) {
  const wh_emu_job *job = &run.job;
  uint64_t number = run.blocks_started++;
  block->live_threads = run.block_threads;
  for (unsigned n = 0; n < run.block_threads; n++) {
    wh_emu_warp *warp = &block->warps[n / job->lanes];
    wh_emu_lane *lane = &warp->lanes[n % job->lanes];
    lane->warp = warp;
    lane->thread = (wh_emu_thread){.thread_index = index_in(job->block, n),
                                   .block_index = index_in(job->grid, number),
                                   .block_size = job->block,
                                   .grid_size = job->grid,
                                   .lane = n % job->lanes,
                                   .warp_size = job->lanes,
                                   .kernel = job->tag,
                                   .warp = (unsigned)(number * block->warp_count + n / job->lanes)};
    if (!wh_fiber_prepare(&lane->fiber, run_thread)) {
      announce(WH_EMU_NO_MEMORY, "no memory for the threads' stacks");
      return;
    }
    warp->live |= wh_emu_bit(lane);
    wh_emu_make_ready(warp, wh_emu_bit(lane));
  }
}

/* Lanes that asked who is active go on together if they asked at the same place. */
static void release_gathered(wh_emu_warp *warp) {
  const void *place = pick_lane(warp, warp->gathering)->place;
  uint64_t together = 0;
  for (uint64_t left = warp->gathering; left; left &= left - 1) {
    if (wh_emu_first(warp, left)->place == place) together |= left & -left;
  }
  for (uint64_t left = together; left; left &= left - 1) wh_emu_first(warp, left)->result = together;
  warp->gathering &= ~together;
  warp->ready |= together;
  warp->turns_gathering = 0;
}

static void step(wh_emu_warp *warp) {
  if (warp->gathering && (!warp->ready || ++warp->turns_gathering > GATHER_TURNS || by_chance(4 * run.job.lanes))) {
    release_gathered(warp);
  }
  wh_emu_running = pick_lane(warp, warp->ready);
  wh_fiber_resume(&wh_emu_running->fiber);
  wh_emu_running = NULL;
  if (!(warp->ready | warp->gathering)) dequeue(warp);
  if (!warp->block->live_threads && run.blocks_started < run.block_count) start_block(warp->block);
}

/* Runs a few steps of one warp. */
static void take_turn(void) {
  wh_emu_warp *warp = run.queue[run.job.seed ? random_below(run.queued) : run.turn++ % run.queued];
  run.now++;
  if (warp->wake_at > run.now) {
    run.now += (warp->wake_at - run.now) / run.queued / 16;
    return;
  }
  unsigned steps = run.job.seed ? 1 + random_below(2 * run.job.lanes) : 8 * run.job.lanes;
  while (steps-- && warp->queued && warp->wake_at <= run.now && run.status == WH_EMU_OK) step(warp);
  if (by_chance(32)) warp->wake_at = run.now + random_below(LONGEST_STALL >> random_below(12));
}

wh_emu_status wh_emu_run(const wh_emu_job *job) {
  run = (__typeof__(run)){.job = *job,
                          .random = job->seed * 0xd1342543de82ef95 + job->launch_number,
                          .block_count = (uint64_t)job->grid.x * job->grid.y * job->grid.z,
                          .block_threads = job->block.x * job->block.y * job->block.z};
  unsigned warp_count = (run.block_threads + job->lanes - 1) / job->lanes;
  while (run.blocks_started < run.block_count && run.status == WH_EMU_OK &&
         (run.resident_blocks + 1) * warp_count * job->lanes <= WH_EMU_RESIDENT) {
    unsigned first_warp = run.resident_blocks * warp_count;
    wh_emu_block *block = &blocks[run.resident_blocks++];
    *block = (wh_emu_block){.warps = &warps[first_warp], .warp_count = warp_count};
    for (unsigned n = first_warp; n < first_warp + warp_count; n++) {
      warps[n] = (wh_emu_warp){.lanes = &lanes[(size_t)n * job->lanes], .block = block};
    }
    start_block(block);
  }
  while (run.queued && run.status == WH_EMU_OK) take_turn();
  for (unsigned n = 0; n < run.resident_blocks && run.status == WH_EMU_OK; n++) {
    if (blocks[n].live_threads) report_deadlock();
  }
  return run.status;
}
