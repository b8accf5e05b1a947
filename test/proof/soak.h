/* Random calls from random warps, in heaps so small that they are often full. */
#ifndef WH_PROOF_SOAK_H
#define WH_PROOF_SOAK_H

#include <stdint.h>

typedef struct soak_totals {
  uint64_t calls, launches, heaps, give_ups;
} soak_totals;

/* Makes at least that many calls of malloc and free. Tracking the order of memory is slow, and limits a launch to 16
 * lanes. */
soak_totals soak(uint64_t calls, bool tracks_order);

#endif
