/* A depth-first search of the machine's states, each of which it expands once.
 *
 * A step that commutes with all of the other lanes' is taken without branching. Which steps those are is learnt on the
 * way, so only a search that has learnt nothing new counts. */
#include <stdlib.h>

#include "journal.h"
#include "ledger.h"
#include "random.h"
#include "schedules.h"

enum { FIRST_TABLE_BITS = 12, LAST_TABLE_BITS = 28, WALKS = 300, DEEPEST = 4000 };

typedef struct known_state {
  uint64_t hash;
  double schedules; /* from here to an end; zero while the search is below it */
} known_state;

typedef struct position {
  bounds left;
  unsigned last_warp, depth;
} position;

static known_state *table;
static unsigned table_bits;
static unsigned width;
static exploration found;

static known_state *entry_for(uint64_t hash) {
  size_t mask = ((size_t)1 << table_bits) - 1;
  size_t slot = hash >> (64 - table_bits);
  while (table[slot].hash && table[slot].hash != hash) slot = (slot + 1) & mask;
  return &table[slot];
}

static void use_table_of(unsigned bits) {
  known_state *old = table;
  size_t old_size = old ? (size_t)1 << table_bits : 0;
  table_bits = bits;
  table = bits <= LAST_TABLE_BITS ? calloc((size_t)1 << bits, sizeof *table) : nullptr;
  if (!table) fail("too many states");
  for (size_t n = 0; n < old_size; n++) {
    if (old[n].hash) *entry_for(old[n].hash) = old[n];
  }
  free(old);
}

static bool is_of_last_warp(move m, position p) { return m.kind == TAKE_STEP && m.lane / width == p.last_warp; }

/* Returns false if the move is out of bounds. */
static bool pay_for(move m, bool last_warp_can_move, position *p) {
  p->depth++;
  if (m.kind == SEND_OFF && !p->left.late_steps--) return false;
  if (m.kind == LAND || p->left.preemptions == UNBOUNDED) return true;
  bool preempts = last_warp_can_move && m.lane / width != p->last_warp;
  p->last_warp = m.lane / width;
  return !preempts || p->left.preemptions--;
}

static double search(position p) { /* NOLINT(misc-no-recursion) */
  uint64_t hash =
      state_hash() + (p.left.preemptions << 16 | p.left.late_steps << 8 | p.last_warp) * 0x9e3779b97f4a7c15U;
  known_state *entry = entry_for(hash);
  if (p.depth == DEEPEST || (entry->hash && entry->schedules == 0)) fail("a schedule does not end");
  if (entry->hash) return entry->schedules;
  entry->hash = hash;
  if (++found.states * 4 > (uint64_t)3 << table_bits) use_table_of(table_bits + 1);

  move moves[MOST_MOVES];
  unsigned count = list_moves(moves);
  double schedules = !count;
  if (!count) {
    found.end_states++;
    found.give_ups += audit_launch();
  }
  bool last_warp_can_move = false;
  for (unsigned n = 0; n < count; n++) last_warp_can_move |= is_of_last_warp(moves[n], p);
  bookmark here = mark_journal();
  for (unsigned n = 0; n < count; n++) {
    position next = p;
    if (!pay_for(moves[n], last_warp_can_move, &next)) continue;
    make_move(moves[n]);
    schedules += search(next);
    undo_to(here);
  }
  return entry_for(hash)->schedules = schedules;
}

static bool never(void) { return false; }

static const scheduler branching = {is_private, never, true};

/* Finds most of the sharing cheaply. */
static void walk_at_random(void) {
  move moves[MOST_MOVES];
  unsigned favourite = 0;
  for (unsigned count; (count = list_moves(moves)) != 0; make_move(moves[favourite % count])) {
    if (random_below(8) == 0) favourite = random_below(64);
  }
}

exploration explore(kernel k, bounds limits) {
  width = k.width;
  k.model = limits.late_steps ? LATE_WRITES : IN_ORDER;
  begin_launch();
  reset_ordering(k.model, k.warps * k.width);
  is_journaling = true;
  bookmark before = mark_journal();
  for (unsigned walks = 0; walks < WALKS; walks++) {
    launch(k, &branching);
    walk_at_random();
    undo_to(before);
  }
  unsigned known = 0;
  do {
    known = sharing_discoveries;
    found = (exploration){};
    use_table_of(FIRST_TABLE_BITS);
    launch(k, &branching);
    found.schedules = search((position){limits, UNBOUNDED, 0});
    undo_to(before);
    free(table);
    table = nullptr;
  } while (known != sharing_discoveries);
  is_journaling = false;
  return found;
}
