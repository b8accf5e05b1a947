/* The two ways to choose a kernel's moves. Each audits the heap wherever the kernel ends. */
#ifndef WH_PROOF_SCHEDULES_H
#define WH_PROOF_SCHEDULES_H

#include "machine.h"

/* Runs one random schedule, and returns what audit_launch does. */
bool run_at_random(kernel k);

/* Per schedule. Switching is free when the warp that moved last waits or has ended. */
typedef struct bounds {
  unsigned preemptions, late_steps;
} bounds;
enum { UNBOUNDED = 255 };

typedef struct exploration {
  uint64_t states, end_states;
  uint64_t give_ups; /* end states */
  double schedules;
} exploration;

/* Runs every schedule within the bounds. All that the kernel writes must go through the journal. */
exploration explore(kernel k, bounds limits);

#endif
