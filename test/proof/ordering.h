/* The test machine's memory: atomics, and what happens before what, by the rules that PTX and C11 share. Lanes are
 * numbered across the machine. */
#ifndef WH_PROOF_ORDERING_H
#define WH_PROOF_ORDERING_H

#include "steps.h"

enum { MOST_TRACKED_LANES = 16 };

typedef uint64_t lane_set;
#define FOR_EACH_LANE(lane, set) \
  for (lane_set left_ = (set), lane; left_ && ((lane) = (lane_set)__builtin_ctzll(left_), true); left_ &= left_ - 1)

typedef enum memory_model {
  UNTRACKED,   /* steps take effect in order, and nothing is checked */
  IN_ORDER,    /* plain accesses that no release and acquire order are errors */
  LATE_WRITES, /* also, an atomic whose result is not used may land after its lane's next steps */
  STALE_LOADS, /* also, a load may return any recent value that coherence allows */
} memory_model;

/* For each lane, how many of its fences and syncs are behind, plus one. */
typedef struct __attribute__((aligned(8))) vector_clock {
  uint16_t of[MOST_TRACKED_LANES];
} vector_clock;

typedef struct atomic_step {
  const step_site *at;
  uint64_t *word;
  uint64_t value, expected;
  step_kind kind;
  unsigned lane;
  vector_clock now, released; /* its lane's, when it was issued */
} atomic_step;

extern memory_model the_model;

/* At a launch, which orders everything before it. */
void reset_ordering(memory_model model, unsigned lanes);

/* What a step would leave in a word that held `old`. */
static inline uint64_t outcome_of(step_kind kind, uint64_t old, uint64_t value, uint64_t expected) {
  switch (kind) {
    case STEP_LOAD:
      return old;
    case STEP_ADD:
      return old + value;
    case STEP_AND:
      return old & value;
    case STEP_OR:
      return old | value;
    case STEP_MAX:
      return value > old ? value : old;
    case STEP_MIN_SIGNED:
      return (int64_t)value < (int64_t)old ? value : old;
    case STEP_COMPARE_SWAP:
      return old == expected ? value : old;
    default:
      return value;
  }
}

/* ---- Unless the model is UNTRACKED ---- */

static inline bool acquires(const atomic_step *step) { return step->at->acquires && step->at->weakened != UNORDERED; }

void stamp_with_clocks(atomic_step *step);

/* Returns what the step read. A late step acquires nothing, since its lane has gone on. */
uint64_t perform(const atomic_step *step, bool is_late);

void order_by_fence(unsigned lane);
void order_by_sync(lane_set lanes);
void check_plain_access(unsigned lane, const void *start, size_t bytes, bool writes);

/* States that differ only in what ended lanes knew are the same. */
void forget_lane(unsigned lane);

/* Whether a step commutes with all that other lanes have been seen to do since the launch, in any schedule. */
bool is_private(const atomic_step *step);

/* Grows whenever a step is performed that may make is_private's earlier answers wrong. */
extern unsigned sharing_discoveries;

#endif
