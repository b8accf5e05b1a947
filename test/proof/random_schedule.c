/* Warps run in bursts of random lengths, so that both near misses and long stalls are common. */
#include "ledger.h"
#include "random.h"
#include "schedules.h"

uint64_t random_state;

static uint32_t steps_left, burst_octaves;
static uint32_t late_in_eight;

static bool lets_pass(const atomic_step *step) {
  if (!steps_left || (step && late_in_eight)) return false;
  steps_left--;
  return true;
}

static bool splits_off(void) { return random_below(32) == 0; }

static move choose_move(move *moves, unsigned count, unsigned warp, unsigned width) {
  unsigned own = 0;
  for (unsigned n = 0; steps_left && n < count; n++) {
    if (moves[n].kind != LAND && moves[n].lane / width == warp) moves[own++] = moves[n];
  }
  if (own) count = own;
  steps_left = own ? steps_left - 1 : random_magnitude(burst_octaves) * width - 1;
  /* Late steps tend to stay in flight, and only some runs have many. */
  for (;;) {
    move m = moves[random_below(count)];
    if (random_below(32) < (m.kind == TAKE_STEP ? 32 : m.kind == LAND ? 4 : 1 + late_in_eight * 4)) return m;
  }
}

bool run_at_random(kernel k) {
  static const scheduler bursts = {lets_pass, splits_off, false};
  burst_octaves = 3 + random_below(7);
  late_in_eight = k.model >= LATE_WRITES ? random_below(8) : 0;
  steps_left = 0;
  begin_launch();
  reset_ordering(k.model, k.warps * k.width);
  launch(k, &bursts);
  move moves[MOST_MOVES];
  for (unsigned count, warp = 0; (count = list_moves(moves)) != 0;) {
    move m = choose_move(moves, count, warp, k.width);
    warp = m.lane / k.width;
    make_move(m);
  }
  return audit_launch();
}
