/* Seed 0: each worker runs one block at a time. A block that keeps waiting calls in one more worker, since the block
 * that it waits for may not have started. */
#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "emu/report.h"
#include "emu/shelf.h"
#include "emu/signals.h"
#include "emu/watchdog.h"
#include "emu/workers.h"
#include "runtime/clock.h"

enum {
  THREADS_PER_CLAIM = 1 << 15,
  /* A launch stays on its own thread unless it has this many, or has lasted this long. */
  LARGE_LAUNCH = 1 << 16,
  LONG_LAUNCH = 20000,
  ROUNDS_PER_TURN = 64,
  GATHER_ROUNDS = 256, /* how long lanes wait for a warp-mate that keeps running */
  STALLED = 256,
};

constexpr unsigned GIVING_WAY = (1U << WH_EMU_END_) - 1;

typedef enum role { ABSENT, INVITED, WORKING } role;

typedef struct range {
  uint64_t first, end;
} range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  uint64_t next_block;
  range returned[WH_EMU_SEATS]; /* by workers that have stalled */
  unsigned returned_count;
  bool has_stalled;
  int64_t started_at;
  unsigned cores, wanted;
  unsigned invited, working;
  bool is_awaited; /* by worker 0 */
  role roles[WH_EMU_SEATS];
} team;

/* A worker's count of rounds, as others last heard it. */
constexpr unsigned NAPPING = UINT32_MAX;
static struct __attribute__((aligned(64))) {
  unsigned count;
} pulses[WH_EMU_SEATS];

static void help(unsigned worker);

/* With the lock held. Each worker that joins calls the next, so that no launch waits for many wake-ups. */
static void invite_one(void) {
  if (team.invited + team.working >= team.wanted) return;
  if (team.next_block == wh_emu_the_job.block_count && !team.returned_count) return;
  unsigned worker = 1;
  while (worker < WH_EMU_SEATS && team.roles[worker] != ABSENT) worker++;
  if (worker == WH_EMU_SEATS || !wh_emu_call_worker(worker, help)) return;
  team.roles[worker] = INVITED;
  team.invited++;
}

static void widen_if_long(void) {
  if (team.wanted >= team.cores || wh_nanoseconds() - team.started_at < LONG_LAUNCH) return;
  team.wanted = team.cores;
  invite_one();
}

/* The lowest blocks go first, as on a GPU. */
static range take_returned(void) {
  range *lowest = team.returned;
  for (range *r = lowest; r < team.returned + team.returned_count; r++) lowest = r->first < lowest->first ? r : lowest;
  range taken = {lowest->first, lowest->first + 1};
  if (++lowest->first == lowest->end) *lowest = team.returned[--team.returned_count];
  return taken;
}

static bool claim(wh_emu_block *block) {
  const wh_emu_job *job = &wh_emu_the_job;
  pthread_mutex_lock(&lock);
  uint64_t left = job->block_count - team.next_block;
  uint64_t count = team.has_stalled ? 1 : left / (4 * team.cores) + 1;
  if (count > THREADS_PER_CLAIM / job->block_threads) count = THREADS_PER_CLAIM / job->block_threads;
  range taken = {team.next_block, team.next_block + (left ? count : 0)};
  if (team.returned_count) {
    taken = take_returned();
  } else {
    team.next_block = taken.end;
  }
  if (taken.first) widen_if_long();
  pthread_mutex_unlock(&lock);
  block->number = taken.first;
  block->end = taken.end;
  return taken.first < taken.end;
}

static void stall(wh_emu_block *block) {
  pthread_mutex_lock(&lock);
  if (block->number + 1 < block->end) team.returned[team.returned_count++] = (range){block->number + 1, block->end};
  block->end = block->number + 1;
  __atomic_store_n(&team.has_stalled, true, __ATOMIC_RELAXED);
  if (team.wanted < team.cores) team.wanted = team.cores;
  if (team.wanted <= team.invited + team.working && team.wanted + 1 < team.cores + wh_emu_the_job.resident_blocks)
    team.wanted++;
  invite_one();
  pthread_mutex_unlock(&lock);
}

/* Returns whether any lane ran. */
static bool take_turn(wh_emu_warp *warp) {
  unsigned earlier = warp->block->requests;
  unsigned rounds = 0;
  for (warp->block->requests = 0; warp->ready | warp->gathering && !wh_emu_has_failed();) {
    if (warp->gathering && (!warp->ready || ++warp->rounds_gathering > GATHER_ROUNDS))
      wh_emu_release_gathered(warp, wh_emu_first(warp, warp->gathering));
    wh_emu_run_round(warp, warp->ready, 0);
    if (++rounds == ROUNDS_PER_TURN || warp->block->requests & GIVING_WAY) break;
  }
  warp->block->requests |= earlier;
  return rounds != 0;
}

/* Whether some other worker has run no round since this one last asked, though it is not napping itself. */
static bool is_any_held_up(unsigned self) {
  static thread_local unsigned seen[WH_EMU_SEATS];
  bool is_any = false;
  pthread_mutex_lock(&lock);
  for (unsigned n = 0, left = team.working; left; n++) {
    if (team.roles[n] != WORKING) continue;
    left--;
    unsigned pulse = __atomic_load_n(&pulses[n].count, __ATOMIC_RELAXED);
    is_any |= n != self && pulse == seen[n] && pulse != NAPPING;
    seen[n] = pulse;
  }
  pthread_mutex_unlock(&lock);
  return is_any;
}

static void set_pulse(unsigned worker, unsigned count) {
  __atomic_store_n(&pulses[worker].count, count, __ATOMIC_RELAXED);
}

/* The heap's waits are bounded, and the system may have suspended the worker that they wait for. So the longest of them
 * may take real time. */
static void let_others_run(const wh_emu_block *block, unsigned idle_passes) {
  enum { QUICK_PASSES = 8, HEAPS_LONGEST_SLEEP = 8192, NAP = 200000 };
  if (idle_passes > QUICK_PASSES && block->sleep == HEAPS_LONGEST_SLEEP && !block->has_polled &&
      is_any_held_up(block->seat)) {
    set_pulse(block->seat, NAPPING);
    nanosleep(&(struct timespec){.tv_nsec = NAP}, nullptr);
  } else if (idle_passes > 1 && __atomic_load_n(&team.has_stalled, __ATOMIC_RELAXED)) {
    sched_yield();
  }
}

static void heed_closing(void) {
  if (wh_emu_own_shelf.is_open && wh_emu_shelves_are_closed()) wh_emu_clear_shelf();
}

static void finish_block(wh_emu_block *block, wh_emu_watch *watch) {
  unsigned waited = 0;
  unsigned idle_passes = 0;
  while (block->live_threads && !wh_emu_has_failed()) {
    bool has_run = false;
    block->requests = block->sleep = 0;
    for (unsigned n = 0; n < wh_emu_the_job.block_warps; n++) has_run |= take_turn(&block->warps[n]);
    set_pulse(block->seat, wh_emu_rounds);
    heed_closing();
    if (!has_run) wh_emu_fail_stuck_block(block);
    unsigned requests = block->requests;
    bool waits = wh_emu_glance(watch, requests, &block, 1);
    if (!waits && !(requests & GIVING_WAY) && watch->turns % 64) continue;

    /* The weights make each kind of wait stall after about as long as it takes to be sure of it. */
    unsigned weight = waits || requests & 1U << WH_EMU_SPIN_ ? STALLED
                      : requests & 1U << WH_EMU_POLL_        ? STALLED / 16
                      : requests & 1U << WH_EMU_INTERRUPTED_ ? STALLED / 64
                                                             : requests >> WH_EMU_SLEEP_ & 1;
    if (waited < STALLED && (waited += weight) >= STALLED) {
      stall(block);
    } else if (!block->seat) {
      pthread_mutex_lock(&lock);
      widen_if_long();
      pthread_mutex_unlock(&lock);
    }
    idle_passes = weight && !(requests & (1U << WH_EMU_END_ | 1U << WH_EMU_INTERRUPTED_)) ? idle_passes + 1 : 0;
    if (wh_emu_the_job.block_count > 1) let_others_run(block, idle_passes);
  }
}

static void work(unsigned worker) {
  wh_emu_watch watch;
  wh_emu_block *block = wh_emu_take_seat(worker);
  if (!block) return;
  wh_emu_watch_begin(&watch);
  wh_emu_start_timer(worker);
  while (!wh_emu_has_failed() && (block->number < block->end || claim(block))) {
    if (!wh_emu_run_straight(block)) finish_block(block, &watch);
    block->number++;
    heed_closing();
  }
  wh_emu_clear_shelf();
  wh_emu_stop_timer(worker);
  wh_emu_watch_end();
}

static void leave(unsigned worker) {
  pthread_mutex_lock(&lock);
  team.roles[worker] = ABSENT;
  bool is_last = --team.working == 0;
  bool must_call = is_last && team.is_awaited;
  bool must_wait = !worker && !is_last;
  team.is_awaited = must_wait || (team.is_awaited && !is_last);
  /* Those that have not woken yet are not waited for. */
  for (unsigned n = 1; is_last && team.invited; n++) {
    team.invited -= team.roles[n] == INVITED;
    team.roles[n] = ABSENT;
  }
  pthread_mutex_unlock(&lock);
  if (must_call) wh_emu_call_worker(0, nullptr);
  if (must_wait) wh_emu_await_call();
}

static void help(unsigned worker) {
  pthread_mutex_lock(&lock);
  bool is_invited = team.roles[worker] == INVITED;
  if (is_invited) {
    team.roles[worker] = WORKING;
    team.invited--;
    team.working++;
    invite_one();
  }
  pthread_mutex_unlock(&lock);
  if (!is_invited) return;
  work(worker);
  leave(worker);
}

/* A worker that woke too late for the last launch may hold the lock as the process forks. */
static void unlock_in_child(void) {
  pthread_mutex_init(&lock, nullptr);
  team = (typeof(team)){};
}

__attribute__((constructor)) static void prepare_for_forks(void) { pthread_atfork(nullptr, nullptr, unlock_in_child); }

void wh_emu_run_parallel(void) {
  const wh_emu_job *job = &wh_emu_the_job;
  unsigned cores = job->settings.cores;
  wh_emu_prepare_shelves(cores);
  pthread_mutex_lock(&lock);
  team.next_block = team.returned_count = 0;
  team.has_stalled = false;
  team.started_at = wh_nanoseconds();
  team.cores = cores;
  team.wanted = job->block_count >= LARGE_LAUNCH / job->block_threads ? cores : 1;
  team.working = 1;
  team.roles[0] = WORKING;
  invite_one();
  pthread_mutex_unlock(&lock);
  work(0);
  leave(0);
}
