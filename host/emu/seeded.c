/* Any other seed: the resident blocks' warps take turns at random, one thread at a time. Nothing here depends on time
 * or on addresses. Where blocks need their own host threads, the scheduler itself moves from one to the next. */
#include "emu/image.h"
#include "emu/report.h"
#include "emu/signals.h"
#include "emu/watchdog.h"
#include "emu/workers.h"

enum {
  GATHER_ROUNDS = 1024, /* how long lanes wait for a warp-mate that keeps running */
  LONGEST_STALL = 1 << 14,
  REST_AFTER_SPINNING = 1024, /* each spin costs ticks of the timer */
  TURNS_PER_MOVE = 32,        /* on average, since a move to another host thread takes microseconds */
};

static struct {
  uint64_t random, now, blocks_started;
  unsigned seats;
  bool moves;
  wh_emu_warp *queue[WH_EMU_RESIDENT / 32]; /* warps with a lane that is ready or gathering */
  unsigned queued;
  wh_emu_warp *chosen; /* before a move */
  bool has_ended;
  wh_emu_watch watch;
} run;

/* SplitMix64. */
static uint64_t random_bits(void) {
  uint64_t z = run.random += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

static uint32_t random_below(uint32_t limit) { return (uint32_t)((random_bits() >> 32) * limit >> 32); }

static uint64_t one_of(uint64_t lanes) {
  uint64_t later = lanes & UINT64_MAX << random_below(wh_emu_the_job.settings.lanes);
  return later ? later & -later : lanes & -lanes;
}

/* Returns whether it is in the queue now. */
static bool requeue(wh_emu_warp *warp) {
  bool can_run = warp->ready | warp->gathering;
  if (can_run && !warp->queued) {
    run.queue[run.queued] = warp;
    warp->queued = ++run.queued;
  } else if (!can_run && warp->queued) {
    wh_emu_warp *last = run.queue[--run.queued];
    run.queue[warp->queued - 1] = last;
    last->queued = warp->queued;
    warp->queued = 0;
  }
  return can_run;
}

static void requeue_block(wh_emu_block *block) {
  if (!block->live_threads && run.blocks_started < wh_emu_the_job.block_count) {
    block->number = run.blocks_started++;
    wh_emu_start_block(block);
  }
  if (wh_emu_has_failed()) return;
  bool can_run = false;
  for (unsigned n = 0; n < wh_emu_the_job.block_warps; n++) can_run |= requeue(&block->warps[n]);
  if (!can_run && block->live_threads) wh_emu_fail_stuck_block(block);
}

/* A lane that is left out of a round falls behind, or is overtaken in a race. */
static uint64_t some_of(uint64_t ready) {
  uint64_t choice = random_bits();
  if (!(ready & (ready - 1)) || choice % 4 != 0) return ready;
  uint64_t half = choice & 4 ? ready & random_bits() : 0;
  return half ? half : one_of(ready);
}

/* A tick of `now` stands for a few nanoseconds. */
static void take_turn(wh_emu_warp *warp) {
  wh_emu_block *block = warp->block;
  unsigned lanes = wh_emu_the_job.settings.lanes;
  wh_emu_enter_block(block);
  block->requests = block->sleep = 0;
  block->has_opened = false;
  for (int steps = (int)random_below(4 * lanes >> random_below(4)); steps >= 0 && !block->sleep;) {
    if (!(warp->ready | warp->gathering) || wh_emu_has_failed()) break;
    if (warp->gathering && (!warp->ready || ++warp->rounds_gathering > GATHER_ROUNDS || random_below(4) == 0))
      wh_emu_release_gathered(warp, wh_emu_first(warp, one_of(warp->gathering)));
    uint64_t round = some_of(warp->ready);
    wh_emu_run_round(warp, round, round & (round - 1) ? random_below(lanes) : 0);
    steps -= (int)wh_emu_count(round);
    if (block->requests & (1U << WH_EMU_SPIN_ | 1U << WH_EMU_INTERRUPTED_)) block->sleep = REST_AFTER_SPINNING;
  }
  warp->wake_at = run.now + block->sleep;
  if (random_below(32) == 0) warp->wake_at = run.now + random_below(LONGEST_STALL >> random_below(12));
  if (!requeue(warp) || block->has_opened) requeue_block(block);
  wh_emu_glance(&run.watch, block->requests, wh_emu_seats, run.seats);
}

/* NULL if that warp is asleep. */
static wh_emu_warp *choose(wh_emu_block *here) {
  wh_emu_warp *warp = run.queue[random_below(run.queued)];
  run.now++;
  if (run.moves && random_below(TURNS_PER_MOVE)) {
    unsigned count = wh_emu_the_job.block_warps;
    for (unsigned tried = 0, n = random_below(count); tried < count; tried++, n = n + 1 < count ? n + 1 : 0) {
      if (here->warps[n].queued && here->warps[n].wake_at <= run.now) return &here->warps[n];
    }
  }
  if (warp->wake_at <= run.now) return warp;
  run.now += (warp->wake_at - run.now) / run.queued / 16;
  return nullptr;
}

/* Once it has called another worker, this one may touch nothing. */
static void schedule(unsigned worker) {
  unsigned next = 0;
  wh_emu_start_timer(worker);
  while (run.queued && !wh_emu_has_failed()) {
    if (!run.chosen && !(run.chosen = choose(wh_emu_seats[worker]))) continue;
    if (run.moves && (next = run.chosen->block->seat) != worker) break;
    take_turn(run.chosen);
    run.chosen = nullptr;
  }
  wh_emu_stop_timer(worker);
  if (run.queued && !wh_emu_has_failed()) {
    if (wh_emu_call_worker(next, schedule)) return;
    wh_emu_fail(WH_EMU_NO_MEMORY, nullptr, "cannot create a host thread for a block");
  }
  run.has_ended = true;
  wh_emu_call_worker(0, nullptr);
}

void wh_emu_run_seeded(void) {
  const wh_emu_job *job = &wh_emu_the_job;
  run = (typeof(run)){.random = job->settings.seed * 0xd1342543de82ef95 + job->launches_of_seed,
                      .moves = wh_emu_own_image()->may_have_shared_variables};
  wh_emu_watch_begin(&run.watch);
  while (run.blocks_started < job->block_count && run.seats < job->resident_blocks && !wh_emu_has_failed()) {
    wh_emu_block *block = wh_emu_take_seat(run.seats++);
    if (block) requeue_block(block);
  }
  do {
    schedule(0);
    wh_emu_await_call();
  } while (!run.has_ended);
  wh_emu_watch_end();
}
