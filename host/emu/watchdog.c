/* A kernel moves when a thread ends, an atomic changes memory, or a thread's registers and stack reach a new state.
 * Plain stores cannot be seen, and a thread may count how long it has waited, so the rest is a matter of patience. */
#include "emu/watchdog.h"

#include <pthread.h>
#include <time.h>

#include "emu/report.h"
#include "runtime/clock.h"

enum {
  BETWEEN_LOOKS = 10000000,
  DOUBT_FACTOR = 5,
  LONGEST_IDLE_STEP = 10000, /* threads that take longer between requests do more than wait */
};

typedef enum verdict {
  MOVES,
  MAY_WAIT, /* only threads that poll reach new states; or none does, and none polls */
  WAITS,    /* some thread polls, and none reaches a new state */
  VERDICTS
} verdict;

typedef struct moment {
  int64_t wall, processor;
} moment;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  unsigned watches;
  moment since[VERDICTS]; /* when the looks began to find at least that; zero if they have not */
  uint64_t steps;         /* since[MAY_WAIT] */
  bool is_suspected;
  uint64_t suspicion; /* counts them */
  unsigned confirmations;
} all;

static bool is_new_state(const wh_emu_lane *lane, wh_emu_lane_annex *annex) {
  if (wh_emu_operation_of(lane) == WH_EMU_SPIN_) return false;
  const wh_emu_context_ *context = &lane->context;
  uint32_t state = (uint32_t)wh_hash_words(wh_fiber_fingerprint(&annex->fiber, context->stack), context, context + 1);
  for (unsigned n = 0; n < WH_EMU_REMEMBERED_STATES; n++) {
    if (annex->states[n] == state) return false;
  }
  annex->states[annex->state_count++ % WH_EMU_REMEMBERED_STATES] = state;
  return true;
}

static verdict judge(wh_emu_block *block) {
  bool has_moved = block->has_moved;
  verdict found = has_moved ? MOVES : WAITS;
  block->has_moved = false;
  for (wh_emu_warp *warp = block->warps; warp < block->warps + wh_emu_the_job.block_warps; warp++) {
    for (uint64_t left = has_moved ? 0 : warp->live; left; left &= left - 1) {
      const wh_emu_lane *lane = wh_emu_first(warp, left);
      if (!is_new_state(lane, wh_emu_annex_of(block, lane))) continue;
      found = found != MOVES && warp->pollers & left & -left ? MAY_WAIT : MOVES;
    }
    block->has_polled = !has_moved && (block->has_polled || warp->pollers);
    warp->pollers = 0;
  }
  return found == WAITS && !block->has_polled && block->live_threads ? MAY_WAIT : found;
}

static void start_afresh(verdict from) {
  for (verdict v = from; v < VERDICTS; v++) all.since[v].wall = 0;
  if (from != MAY_WAIT) return;
  all.is_suspected = false;
  all.steps = 0;
}

/* Both clocks must agree: a debugger stops one, and many cores speed up the other. */
static bool has_lasted(moment *since, moment now, double seconds) {
  if (!since->wall) *since = now;
  return (double)(now.wall - since->wall) >= seconds * 1e9 &&
         (double)(now.processor - since->processor) >= seconds * 1e9;
}

/* A scheduler that is busy does not look, so a suspicion needs a later look from each. */
static void weigh(wh_emu_watch *watch, verdict found) {
  moment now = {watch->last_look, wh_nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID)};
  double patience = wh_emu_the_job.settings.patience;
  bool is_overdue = has_lasted(&all.since[MAY_WAIT], now, (double)DOUBT_FACTOR * patience) &&
                    (uint64_t)(now.processor - all.since[MAY_WAIT].processor) / LONGEST_IDLE_STEP < all.steps;
  if (found != WAITS) start_afresh(WAITS);
  if (found != WAITS && !is_overdue) all.is_suspected = false;
  is_overdue |= found == WAITS && has_lasted(&all.since[WAITS], now, patience);
  if (!is_overdue || patience == 0) return;
  if (!all.is_suspected) {
    all.is_suspected = true;
    all.suspicion++;
    all.confirmations = 0;
  }
  all.confirmations += watch->confirmed != all.suspicion;
  watch->confirmed = all.suspicion;
  if (all.confirmations < all.watches) return;
  wh_emu_fail(WH_EMU_DEADLOCK, nullptr, "deadlock: all threads have waited or spun for %.1f s (WARPHEAP_EMU_PATIENCE)",
              (double)(now.wall - all.since[MAY_WAIT].wall) / 1e9);
}

bool wh_emu_look(wh_emu_watch *watch, wh_emu_block *const *blocks, unsigned count) {
  int64_t now = wh_nanoseconds();
  if (!watch->last_look) watch->last_look = now;
  if (now - watch->last_look < BETWEEN_LOOKS) return false;
  verdict found = WAITS;
  uint64_t steps = 0;
  for (unsigned n = 0; n < count; n++) {
    verdict own = judge(blocks[n]);
    if (own < found) found = own;
    steps += blocks[n]->steps;
    blocks[n]->steps = 0;
  }
  watch->last_look = wh_nanoseconds();
  pthread_mutex_lock(&lock);
  if (found == MOVES) {
    start_afresh(MAY_WAIT);
  } else {
    all.steps += steps;
    weigh(watch, found);
  }
  pthread_mutex_unlock(&lock);
  return found != MOVES;
}

static void count_watches(int change) {
  pthread_mutex_lock(&lock);
  all.watches += (unsigned)change;
  start_afresh(MAY_WAIT);
  pthread_mutex_unlock(&lock);
}

void wh_emu_watch_begin(wh_emu_watch *watch) {
  *watch = (wh_emu_watch){};
  count_watches(1);
}

void wh_emu_watch_end(void) { count_watches(-1); }

void wh_emu_forget_watches(void) {
  pthread_mutex_init(&lock, nullptr);
  all.watches = 0;
}
