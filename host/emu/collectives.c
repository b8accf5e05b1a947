/* Where lanes and warps wait for each other. */
#include <string.h>

#include "emu/machine.h"
#include "emu/report.h"

/* As on a GPU, a lane that takes no part in a shuffle gives an undefined value. */
constexpr uint64_t UNDEFINED = 0xcdcdcdcdcdcdcdcd;

/* Whole warps are the common case, and their loops need no search for bits. */
#define FOR_EACH_LANE(warp, mask, expression)                                         \
  do {                                                                                \
    if ((mask) & ((mask) + 1)) {                                                      \
      for (uint64_t left = (mask); left; left &= left - 1) {                          \
        wh_emu_lane *lane = wh_emu_first(warp, left);                                 \
        (void)(expression);                                                           \
      }                                                                               \
    } else {                                                                          \
      wh_emu_lane *end = (warp)->lanes + wh_emu_count(mask);                          \
      for (wh_emu_lane *lane = (warp)->lanes; lane < end; lane++) (void)(expression); \
    }                                                                                 \
  } while (0)

static wh_emu_operands_ *operands_of(const wh_emu_warp *warp, uint64_t lanes) {
  return WH_EMU_OPERANDS_(wh_emu_first(warp, lanes));
}

static uint64_t bit_of(const wh_emu_warp *warp, const wh_emu_lane *lane) { return (uint64_t)1 << (lane - warp->lanes); }

/* An inline function's file has a name in each unit that uses it. */
bool wh_emu_same_place(const wh_emu_lane *a, const wh_emu_lane *b) {
  return a->request == b->request && (a->place == b->place || (wh_emu_line_of(a) && strcmp(a->place, b->place) == 0));
}

/* ---- Collectives ---- */

/* As the PTX manual defines shfl.sync. */
static inline unsigned source_of(wh_emu_operation_ operation, unsigned lane, unsigned source, unsigned lanes) {
  unsigned within = (source >> 8) - 1;
  unsigned operand = source & (lanes - 1);
  if (operation == WH_EMU_SHUFFLE_) return (lane & ~within) | (operand & within);
  if (operation == WH_EMU_SHUFFLE_UP_) return operand <= (lane & within) ? lane - operand : lane;
  unsigned from = operation == WH_EMU_SHUFFLE_DOWN_ ? lane + operand : lane ^ operand;
  return from <= (lane | within) ? from : lane;
}

/* `alike` says that all lanes have the same `source`. */
__attribute__((always_inline)) static inline void shuffle(wh_emu_warp *warp, uint64_t members, bool alike,
                                                          wh_emu_operation_ operation) {
  unsigned lanes = wh_emu_the_job.settings.lanes;
  wh_emu_operands_ *all = WH_EMU_OPERANDS_(warp->lanes);
  unsigned source = operands_of(warp, members)->source;
  if (alike && members == UINT64_MAX >> (64 - lanes)) {
    for (unsigned n = 0; n < lanes; n++) all[n].result = all[source_of(operation, n, source, lanes)].value;
    return;
  }
  for (uint64_t left = members; left; left &= left - 1) {
    unsigned n = (unsigned)__builtin_ctzll(left);
    unsigned from = source_of(operation, n, all[n].source, lanes);
    all[n].result = members >> from & 1 ? all[from].value : UNDEFINED;
  }
}

/* Reports what is wrong with a collective that is due. Returns whether it may go on. */
static bool check(wh_emu_warp *warp, uint64_t members, bool alike) {
  unsigned lanes = wh_emu_the_job.settings.lanes;
  const wh_emu_lane *first = wh_emu_first(warp, members);
  uint64_t absent = WH_EMU_OPERANDS_(first)->mask & warp->launched & ~warp->live;
  uint64_t missing = WH_EMU_OPERANDS_(first)->mask & ~warp->launched & UINT64_MAX >> (64 - lanes);
  uint64_t shufflers = wh_emu_operation_of(first) < WH_EMU_SHUFFLE_ ? 0 : members;
  for (uint64_t left = alike && !missing ? shufflers & -shufflers : shufflers; left; left &= left - 1) {
    unsigned source = operands_of(warp, left)->source;
    unsigned width = source >> 8;
    if (width - 1 >= lanes || width & (width - 1)) {
      wh_emu_fail(WH_EMU_BAD_MASK, warp->block, "a shuffle's width is %u, not a power of two up to %u", width, lanes);
      return false;
    }
    if (missing)
      absent |= missing &
                (uint64_t)1 << source_of(wh_emu_operation_of(first), (unsigned)__builtin_ctzll(left), source, lanes);
  }
  if (absent) wh_emu_report_absent_lanes(warp, members, absent);
  return !absent || !wh_emu_has_failed();
}

static uint64_t lanes_with(const wh_emu_warp *warp, uint64_t among, uint64_t value) {
  uint64_t same = 0;
  for (; among; among &= among - 1) same |= operands_of(warp, among)->value == value ? among & -among : 0;
  return same;
}

static inline uint64_t folded(wh_emu_operation_ operation, uint64_t a, uint64_t b) {
  if (operation == WH_EMU_ADD_) return a + b;
  if (operation == WH_EMU_AND_) return a & b;
  if (operation == WH_EMU_OR_) return a | b;
  if (operation == WH_EMU_XOR_) return a ^ b;
  return ((int64_t)a < (int64_t)b) == (operation == WH_EMU_MIN_) ? a : b;
}

/* The result that all members share. */
static uint64_t combined(const wh_emu_warp *warp, uint64_t members, wh_emu_operation_ operation) {
  uint64_t all = operands_of(warp, members)->value;
  switch (operation) {
    case WH_EMU_BALLOT_:
      return members & ~lanes_with(warp, members, 0);
    case WH_EMU_ANY_:
      return lanes_with(warp, members, 0) != members;
    case WH_EMU_ALL_:
      return !lanes_with(warp, members, 0);
    case WH_EMU_UNIFORM_:
      return lanes_with(warp, members, all) == members;
    case WH_EMU_MATCH_ALL_:
      return lanes_with(warp, members, all) == members ? members : 0;
    default:
      while (members &= members - 1) all = folded(operation, all, operands_of(warp, members)->value);
      return all;
  }
}

static void give_result(const wh_emu_warp *warp, uint64_t lanes, uint64_t result) {
  FOR_EACH_LANE(warp, lanes, WH_EMU_OPERANDS_(lane)->result = result);
}

static void complete(wh_emu_warp *warp, uint64_t members, bool alike) {
  wh_emu_operation_ operation = wh_emu_operation_of(wh_emu_first(warp, members));
  if (!check(warp, members, alike)) return;
  if (operation == WH_EMU_SHUFFLE_) {
    shuffle(warp, members, alike, WH_EMU_SHUFFLE_);
  } else if (operation == WH_EMU_SHUFFLE_UP_) {
    shuffle(warp, members, alike, WH_EMU_SHUFFLE_UP_);
  } else if (operation == WH_EMU_SHUFFLE_DOWN_) {
    shuffle(warp, members, alike, WH_EMU_SHUFFLE_DOWN_);
  } else if (operation == WH_EMU_SHUFFLE_XOR_) {
    shuffle(warp, members, alike, WH_EMU_SHUFFLE_XOR_);
  } else if (operation == WH_EMU_MATCH_ANY_) {
    for (uint64_t left = members, same; left; left &= ~same) {
      same = lanes_with(warp, left, operands_of(warp, left)->value);
      give_result(warp, same, same);
    }
  } else if (operation != WH_EMU_SYNC_) {
    give_result(warp, members, combined(warp, members, operation));
  }
  warp->in_collective &= ~members;
  warp->ready |= members;
}

/* At 64 lanes, 0xffffffff also means the upper lanes, unless those have gone on to a barrier. */
static uint64_t members_for(const wh_emu_warp *warp, const wh_emu_lane *lane) {
  uint64_t upper = lane->request & WH_EMU_WHOLE_WARP_ ? ~(warp->at_barrier | UINT32_MAX) : 0;
  return (WH_EMU_OPERANDS_(lane)->mask | upper) & warp->live;
}

static void complete_if_due(wh_emu_warp *warp, const wh_emu_lane *lane) {
  uint64_t members = members_for(warp, lane);
  if (members & ~warp->in_collective) return;
  for (uint64_t left = members; left; left &= left - 1) {
    const wh_emu_lane *other = wh_emu_first(warp, left);
    if (members_for(warp, other) != members || wh_emu_operation_of(other) != wh_emu_operation_of(lane)) return;
  }
  complete(warp, members, false);
}

/* Some lanes are no longer waited for. */
static void complete_those_due(wh_emu_warp *warp) {
  for (uint64_t left = warp->in_collective; left; left &= (left - 1) & warp->in_collective)
    complete_if_due(warp, wh_emu_first(warp, left));
}

static void join_collective(wh_emu_warp *warp, uint64_t group, bool alike) {
  const wh_emu_lane *lane = wh_emu_first(warp, group);
  uint64_t members = members_for(warp, lane);
  warp->in_collective |= group;
  if (group == members) {
    complete(warp, members, alike);
  } else if (group & ~members) {
    wh_emu_fail(WH_EMU_BAD_MASK, warp->block, "a collective's mask leaves out the calling lane");
  } else {
    complete_if_due(warp, lane);
  }
}

void wh_emu_release_gathered(wh_emu_warp *warp, const wh_emu_lane *lane) {
  uint64_t together = 0;
  for (uint64_t left = warp->gathering; left; left &= left - 1)
    together |= wh_emu_same_place(wh_emu_first(warp, left), lane) ? left & -left : 0;
  give_result(warp, together, together);
  warp->gathering &= ~together;
  warp->ready |= together;
  warp->rounds_gathering = 0;
}

/* ---- Barriers ---- */

/* Compilers copy calls, so only lines tell barriers apart. */
static void join_barrier(wh_emu_warp *warp, uint64_t group) {
  wh_emu_block *block = warp->block;
  const wh_emu_lane *lane = wh_emu_first(warp, group);
  if (!block->threads_at_barrier) block->first_at_barrier = lane;
  warp->at_barrier |= group;
  block->threads_at_barrier += wh_emu_count(group);
  if (wh_emu_line_of(lane) && wh_emu_line_of(block->first_at_barrier) &&
      !wh_emu_same_place(lane, block->first_at_barrier))
    wh_emu_fail(WH_EMU_BAD_BARRIER, block, "the threads of a block wait at different barriers");
}

static void open_barrier(wh_emu_block *block) {
  wh_emu_warp *end = block->warps + wh_emu_the_job.block_warps;
  if (block->live_threads < wh_emu_the_job.block_threads) wh_emu_report_absent_threads(block);
  if (wh_emu_has_failed()) return;
  wh_emu_operation_ operation = wh_emu_operation_of(block->first_at_barrier);
  unsigned yes = block->live_threads;
  for (wh_emu_warp *warp = block->warps; operation != WH_EMU_BARRIER_ && warp < end; warp++)
    yes -= wh_emu_count(lanes_with(warp, warp->live, 0));
  unsigned result = operation == WH_EMU_BARRIER_AND_  ? yes == block->live_threads
                    : operation == WH_EMU_BARRIER_OR_ ? yes != 0
                                                      : yes;
  for (wh_emu_warp *warp = block->warps; warp < end; warp++) {
    if (operation != WH_EMU_BARRIER_) give_result(warp, warp->live, result);
    warp->ready = warp->live;
    warp->at_barrier = 0;
  }
  block->threads_at_barrier = 0;
  block->has_opened = true;
}

/* ---- Requests ---- */

/* The heap's own sleeps, which have no line, are bounded. */
static void note_waiting(wh_emu_warp *warp, uint64_t group, wh_emu_operation_ operation) {
  enum { STEPS_PER_SPIN = 10000 };
  for (; group; group &= group - 1) {
    const wh_emu_lane *lane = wh_emu_first(warp, group);
    uint64_t *polled_address = &wh_emu_annex_of(warp->block, lane)->polled_address;
    if (operation == WH_EMU_SLEEP_ && WH_EMU_OPERANDS_(lane)->value > warp->block->sleep)
      warp->block->sleep = (unsigned)WH_EMU_OPERANDS_(lane)->value;
    if (operation == WH_EMU_SPIN_ ||
        (operation == WH_EMU_SLEEP_ ? wh_emu_line_of(lane) != 0 : WH_EMU_OPERANDS_(lane)->value == *polled_address))
      warp->pollers |= bit_of(warp, lane);
    if (operation == WH_EMU_SLEEP_ && wh_emu_line_of(lane)) warp->block->requests |= 1U << WH_EMU_POLL_;
    if (operation == WH_EMU_SPIN_) warp->block->steps += STEPS_PER_SPIN;
    if (operation == WH_EMU_POLL_) *polled_address = WH_EMU_OPERANDS_(lane)->value;
  }
}

/* The lanes of `group` have the same request, place and mask. */
static void settle_group(wh_emu_warp *warp, uint64_t group, bool alike) {
  wh_emu_operation_ operation = wh_emu_operation_of(wh_emu_first(warp, group));
  warp->block->requests |= 1U << operation;
  if (operation >= WH_EMU_END_) warp->ready &= ~group;
  if (operation >= WH_EMU_SYNC_) {
    join_collective(warp, group, alike);
  } else if (operation >= WH_EMU_BARRIER_) {
    join_barrier(warp, group);
  } else if (operation == WH_EMU_ACTIVE_) {
    warp->gathering |= group;
  } else if (operation == WH_EMU_END_) {
    warp->live &= ~group;
    warp->block->live_threads -= wh_emu_count(group);
    warp->block->has_moved = true;
  } else if (operation == WH_EMU_INTERRUPTED_) {
    warp->block->has_moved = true;
  } else if (operation >= WH_EMU_SLEEP_ && operation <= WH_EMU_SPIN_) {
    note_waiting(warp, group, operation);
  }
}

static inline uint64_t difference(const wh_emu_lane *a, const wh_emu_lane *b, bool has_mask) {
  return (a->request ^ b->request) | ((uintptr_t)a->place ^ (uintptr_t)b->place) |
         (has_mask ? WH_EMU_OPERANDS_(a)->mask ^ WH_EMU_OPERANDS_(b)->mask : 0);
}

void wh_emu_settle(wh_emu_warp *warp, uint64_t lanes) {
  const wh_emu_lane *first = wh_emu_first(warp, lanes);
  uint64_t awaited = warp->live & ~warp->at_barrier;
  uint64_t unlike = 0;
  if (wh_emu_operation_of(first) >= WH_EMU_SHUFFLE_) {
    unsigned source = WH_EMU_OPERANDS_(first)->source;
    FOR_EACH_LANE(warp, lanes, unlike |= difference(lane, first, true) | (WH_EMU_OPERANDS_(lane)->source ^ source));
  } else if (wh_emu_operation_of(first) >= WH_EMU_SYNC_) {
    FOR_EACH_LANE(warp, lanes, unlike |= difference(lane, first, true));
  } else {
    FOR_EACH_LANE(warp, lanes, unlike |= difference(lane, first, false));
  }
  if (!unlike) settle_group(warp, lanes, true);
  for (uint64_t left = unlike ? lanes : 0, group; left; left &= ~group) {
    first = wh_emu_first(warp, left);
    group = 0;
    for (uint64_t rest = left; rest; rest &= rest - 1)
      group |=
          difference(wh_emu_first(warp, rest), first, wh_emu_operation_of(first) >= WH_EMU_SYNC_) ? 0 : rest & -rest;
    settle_group(warp, group, false);
  }
  wh_emu_block *block = warp->block;
  if (awaited != (warp->live & ~warp->at_barrier)) complete_those_due(warp);
  if (block->threads_at_barrier && block->threads_at_barrier == block->live_threads) open_barrier(block);
}
