#include "machine.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "journal.h"

/* Boost.Context's routines. They keep a fiber's registers on its stack, which is then all of its state. */
typedef struct transfer {
  void *context, *data;
} transfer;
transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *stack_top, size_t size, void (*entry)(transfer));

enum {
  STACK_BYTES = (64 << 10) + 192 /* so that the tops fall in different cache sets */,
  USUAL_DEPTH = 2048,
  MOST_PAUSES = 10000
};

typedef struct lane {
  char *context; /* where its stack ends, with its registers on top */
  uint64_t hash; /* of that stack */
  atomic_step step;
  bool is_issued; /* the step is yet to be taken */
  bool is_awaited;
  uint64_t result;
  collective_kind collective;
  uint32_t value, from;
  lane_set partners; /* of its collective; or, while it pauses, the lanes that must move first */
  const void *gathers_at;
  unsigned pauses;
} lane;

typedef struct late_step {
  atomic_step step;
  lane_set behind; /* the lanes that have synchronised with it, and cannot overtake it */
} late_step;

/* Lanes clear what they no longer need, so that equal states have equal bytes. */
static struct {
  lane_set alive, runnable, at_step, at_fence, at_collective, gathering, pausing;
  uint64_t late_count;
  lane lanes[MOST_LANES];
} now;
static late_step late_steps[MOST_LATE_STEPS];

static __attribute__((aligned(64))) char stacks[MOST_LANES][STACK_BYTES];
static kernel running;
static const scheduler *policy;
static void *scheduler_context;
static lane *self;
static unsigned self_number;
unsigned this_lane, this_warp;

static lane_set only(uint64_t number) { return (lane_set)1 << number; }
static lane_set warp_of(uint64_t number) {
  return UINT64_MAX >> (64 - running.width) << number / running.width * running.width;
}
static size_t state_bytes(void) { return (size_t)((char *)&now.lanes[running.warps * running.width] - (char *)&now); }

/* ---- In a lane ---- */

static void wait_in(lane_set *set) {
  *set |= only(self_number);
  scheduler_context = jump_fcontext(scheduler_context, nullptr).context;
}

/* Whether one of the first `count` late steps must land before a lane goes on to `word`, or with NULL to a fence. */
static bool is_held_up(uint64_t number, const uint64_t *word, uint64_t count) {
  for (uint64_t n = 0; n < count; n++) {
    if (late_steps[n].behind & only(number) && (!word || late_steps[n].step.word == word)) return true;
  }
  return false;
}

static void finish_step(lane *l, uint64_t result) {
  l->result = l->is_awaited ? result : 0;
  l->is_issued = l->is_awaited = false;
  memset(&l->step, 0, sizeof l->step);
}

static void take_step(bool is_awaited) {
  self->is_awaited = is_awaited;
  stamp_with_clocks(&self->step);
  if (!is_held_up(self_number, self->step.word, now.late_count) && policy->lets_pass(&self->step)) {
    finish_step(self, perform(&self->step, false));
  } else {
    wait_in(&now.at_step);
  }
}

/* Each entry starts here: an atomic that is still issued now is one whose result was not wanted. */
static void catch_up(void) {
  if (self->is_issued) take_step(false);
}

static void set_step(const step_site *at, step_kind kind, uint64_t *word, uint64_t value, uint64_t expected) {
  self->step =
      (atomic_step){.at = at, .word = word, .value = value, .expected = expected, .kind = kind, .lane = self_number};
  self->is_issued = true;
}

static __attribute__((noinline)) void issue_tracked(step_site *at, uint64_t *word, uint64_t value, uint64_t expected) {
  catch_up();
  at->was_reached = true;
  self->result = 0;
  if (at->weakened == LOST) return;
  set_step(at, at->weakened == TORN ? STEP_LOAD : at->kind, word, value, expected);
  if (at->weakened != TORN) return;
  take_step(true);
  uint64_t old = self->result;
  if (at->kind == STEP_COMPARE_SWAP && old != expected) return;
  set_step(at, STEP_EXCHANGE, word, outcome_of(at->kind, old, value, expected), 0);
  take_step(true);
  self->result = old;
}

void lane_issue(step_site *at, const uint64_t *word, uint64_t value, uint64_t expected) {
  uint64_t *writable = (uint64_t *)word;
  if (the_model != UNTRACKED) {
    issue_tracked(at, writable, value, expected);
    return;
  }
  if (!policy->lets_pass(nullptr)) wait_in(&now.at_step);
  self->result = *word;
  set_word(writable, outcome_of(at->kind, *word, value, expected));
}

uint64_t lane_await(void) {
  if (self->is_issued) take_step(true);
  return self->result;
}

void lane_fence(step_site *at) {
  if (the_model == UNTRACKED) return;
  catch_up();
  at->was_reached = true;
  if (at->weakened) return;
  if (is_held_up(self_number, nullptr, now.late_count)) wait_in(&now.at_fence);
  order_by_fence(self_number);
}

void lane_touch(const void *start, size_t bytes, bool writes) {
  if (the_model == UNTRACKED) return;
  catch_up();
  check_plain_access(self_number, start, bytes, writes);
}

static void pass_on_ordering(lane_set lanes) {
  order_by_sync(lanes);
  for (uint64_t n = 0; n < now.late_count; n++) {
    if (late_steps[n].behind & lanes) set_word(&late_steps[n].behind, late_steps[n].behind | lanes);
  }
}

static uint64_t reduce(collective_kind kind, lane_set lanes, uint32_t own, unsigned first) {
  uint64_t result = 0;
  FOR_EACH_LANE(n, lanes) {
    uint32_t value = now.lanes[n].value;
    if (kind == LANES_SUM) result += value;
    if (kind == LANES_GREATEST && value > result) result = value;
    if ((kind == LANES_BALLOT && value) || (kind == LANES_MATCH && value == own)) result |= only(n - first);
  }
  return result;
}

static void complete_collective(collective_kind kind, lane_set lanes, unsigned first) {
  uint64_t common = kind == LANES_MATCH || kind == LANES_SHUFFLE ? 0 : reduce(kind, lanes, 0, first);
  FOR_EACH_LANE(n, lanes) {
    lane *l = &now.lanes[n];
    if (l->collective != kind) fail("lanes meet in different collectives");
    l->result = kind == LANES_MATCH ? reduce(kind, lanes, l->value, first) : common;
    if (kind == LANES_SHUFFLE)
      l->result = lanes >> first >> l->from & 1 ? now.lanes[first + l->from].value : 0xcdcdcdcd;
  }
  FOR_EACH_LANE(n, lanes) now.lanes[n].partners = now.lanes[n].collective = now.lanes[n].value = now.lanes[n].from = 0;
  if (kind == LANES_ORDERED_SYNC && the_model != UNTRACKED) pass_on_ordering(lanes);
  now.at_collective &= ~lanes;
  now.runnable |= lanes & ~only(self_number);
}

static bool have_all_come(lane_set lanes) {
  if (lanes & ~now.at_collective & ~only(self_number)) return false;
  FOR_EACH_LANE(n, lanes) {
    if (now.lanes[n].partners != lanes) return false;
  }
  return true;
}

uint64_t lane_collective(collective_kind kind, uint64_t lanes, uint32_t value, uint32_t from) {
  catch_up();
  unsigned first = self_number - this_lane;
  if (!(lanes >> this_lane & 1)) fail("a collective's mask leaves out its caller");
  self->partners = lanes << first;
  self->collective = kind;
  self->value = value;
  self->from = from;
  self->result = 0;
  if (have_all_come(self->partners)) {
    complete_collective(kind, self->partners, first);
  } else {
    wait_in(&now.at_collective);
  }
  return self->result;
}

void lane_synchronize(step_site *at, uint64_t lanes) {
  if (lanes == only(this_lane)) return;
  at->was_reached = true;
  lane_collective(at->weakened ? LANES_BARE_SYNC : LANES_ORDERED_SYNC, lanes, 0, 0);
}

uint64_t lane_gather(void) {
  if (running.width == 1 || policy->splits_off()) return only(this_lane);
  catch_up();
  self->gathers_at = __builtin_return_address(0);
  wait_in(&now.gathering);
  return self->result;
}

/* The one assumption of fairness: while a lane pauses, each lane that can move does so at least once. */
void lane_pause(void) {
  catch_up();
  if (++self->pauses > MOST_PAUSES) fail("lane %u waits for ever", self_number);
  self->partners = UINT64_MAX;
  wait_in(&now.pausing);
}

unsigned take_pause_count(void) {
  unsigned pauses = self->pauses;
  self->pauses = 0;
  return pauses;
}

static void lane_main(transfer from) {
  scheduler_context = from.context;
  running.body(self_number);
  catch_up();
  if (the_model != UNTRACKED) forget_lane(self_number);
  now.alive &= ~only(self_number);
  jump_fcontext(scheduler_context, nullptr);
}

/* ---- The scheduler's side ---- */

static void resume(unsigned number) {
  self = &now.lanes[number];
  self_number = number;
  this_warp = number / running.width;
  this_lane = number % running.width;
  char *top = stacks[number] + STACK_BYTES;
  if (policy->backtracks) {
    remember(self->context, (size_t)(top - self->context));
    /* New frames' unused slots must not depend on the schedules that ran before. */
    if (self->context > top - USUAL_DEPTH) memset(top - USUAL_DEPTH, 0, (size_t)(self->context - (top - USUAL_DEPTH)));
  }
  self->context = jump_fcontext(self->context, nullptr).context;
  self->hash = 0;
  if (!(now.alive & only(number))) memset(self, 0, sizeof *self);
}

static void wake_waiting_lanes(void) {
  lane_set movers = now.at_step;
  for (uint64_t n = 0; n < now.late_count; n++) movers |= only(late_steps[n].step.lane);
  FOR_EACH_LANE(n, now.pausing) {
    if (!(now.lanes[n].partners &= movers)) now.runnable |= only(n);
  }
  FOR_EACH_LANE(n, now.at_fence) {
    if (!is_held_up(n, nullptr, now.late_count)) now.runnable |= only(n);
  }
  now.pausing &= ~now.runnable;
  now.at_fence &= ~now.runnable;
}

/* Lanes converge as far as they can: those at one place go on once the rest of their warp waits too, or
 * some of it spins. */
static void release_gathered_lanes(void) {
  for (lane_set left = now.gathering; left;) {
    unsigned number = (unsigned)__builtin_ctzll(left);
    lane_set warp = warp_of(number);
    if (warp & (now.at_step | now.at_fence) && !(warp & now.pausing)) {
      left &= ~warp;
      continue;
    }
    lane_set together = 0;
    FOR_EACH_LANE(n, left & warp) together |= now.lanes[n].gathers_at == now.lanes[number].gathers_at ? only(n) : 0;
    FOR_EACH_LANE(n, together) {
      now.lanes[n].result = together >> __builtin_ctzll(warp);
      now.lanes[n].gathers_at = nullptr;
    }
    left &= ~together;
    now.gathering &= ~together;
    now.runnable |= together;
  }
}

static void run_up_to_next_choice(void) {
  do {
    while (now.runnable) {
      unsigned number = (unsigned)__builtin_ctzll(now.runnable);
      now.runnable &= now.runnable - 1;
      resume(number);
    }
    release_gathered_lanes();
    if (!now.runnable) wake_waiting_lanes();
  } while (now.runnable);
}

void launch(kernel k, const scheduler *s) {
  running = k;
  policy = s;
  unsigned lanes = k.warps * k.width;
  memset(&now, 0, state_bytes());
  now.alive = now.runnable = UINT64_MAX >> (64 - lanes);
  for (unsigned n = 0; n < lanes; n++)
    now.lanes[n].context = make_fcontext(stacks[n] + STACK_BYTES, STACK_BYTES, lane_main);
  run_up_to_next_choice();
}

unsigned list_moves(move moves[MOST_MOVES]) {
  unsigned count = 0;
  FOR_EACH_LANE(n, now.at_step) {
    const lane *l = &now.lanes[n];
    if (!is_held_up(n, l->step.word, now.late_count)) moves[count++] = (move){TAKE_STEP, (uint8_t)n, 0};
    if (the_model >= LATE_WRITES && !l->is_awaited && !acquires(&l->step) && now.late_count < MOST_LATE_STEPS)
      moves[count++] = (move){SEND_OFF, (uint8_t)n, 0};
  }
  for (uint64_t n = 0; n < now.late_count; n++) {
    const atomic_step *step = &late_steps[n].step;
    if (!is_held_up(step->lane, step->word, n)) moves[count++] = (move){LAND, (uint8_t)step->lane, (uint8_t)n};
  }
  if (!count && now.alive) fail("deadlock of lanes %#" PRIx64, now.alive);
  return count;
}

static void land(unsigned index) {
  perform(&late_steps[index].step, true);
  now.late_count--;
  for (unsigned n = index; n < now.late_count; n++) set_words(&late_steps[n], &late_steps[n + 1], sizeof(late_step));
  set_words(&late_steps[now.late_count], &(late_step){}, sizeof(late_step));
}

void make_move(move chosen) {
  if (policy->backtracks) remember(&now, state_bytes());
  FOR_EACH_LANE(n, now.pausing) now.lanes[n].partners &= ~only(chosen.lane);
  lane *l = &now.lanes[chosen.lane];
  if (chosen.kind == LAND) {
    land(chosen.late_step);
  } else {
    if (chosen.kind == SEND_OFF)
      set_words(&late_steps[now.late_count++], &(late_step){l->step, only(chosen.lane)}, sizeof(late_step));
    if (the_model != UNTRACKED) finish_step(l, chosen.kind == TAKE_STEP ? perform(&l->step, false) : 0);
    now.at_step &= ~only(chosen.lane);
    now.runnable |= only(chosen.lane);
  }
  run_up_to_next_choice();
}

uint64_t state_hash(void) {
  FOR_EACH_LANE(n, now.alive) {
    lane *l = &now.lanes[n];
    if (!l->hash) l->hash = XXH3_64bits(l->context, (size_t)(stacks[n] + STACK_BYTES - l->context));
  }
  return XXH3_64bits(&now, state_bytes()) ^ words_hash;
}
