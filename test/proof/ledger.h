/* The blocks that lanes hold, in a shadow map with a bit per granule, and all that is checked against it. */
#ifndef WH_PROOF_LEDGER_H
#define WH_PROOF_LEDGER_H

#include <stddef.h>

#include "heap/layout.h"

extern wh_heap wh_the_heap;

enum { SLOTS = 1024 };

/* Injected failures must be limited to this label, since any other NULL needs a reason. */
#define FALLIBLE_LABEL "fallible"

typedef struct request {
  uint32_t size, alignment;
  bool is_fallible;
  bool has_room; /* in every schedule, though perhaps in memory that is freed during the launch */
} request;

/* ---- In a lane. One at a time uses a slot. ---- */

void take(unsigned slot, request r);
void give(unsigned slot);
bool is_held(unsigned slot);

/* Frees a block that another lane frees too. */
void give_in_a_race(unsigned slot);

/* ---- Between launches ---- */

/* Sets up an empty heap through the runtime, with the level and failures of WARPHEAP_OPTIONS. */
void open_heap(unsigned pages);

void begin_launch(void);

/* Runs the heap checker, compares the heap with the ledger, and judges the launch's NULLs. Returns whether a search
 * gave up on memory that was there, as it may after waiting for other lanes in vain. */
bool audit_launch(void);

extern uint64_t nulls_returned;

#endif
