/* Small kernels that aim two or three warps at one race. */
#ifndef WH_PROOF_CASES_H
#define WH_PROOF_CASES_H

#include "machine.h"

/* A script lists a lane's calls, between spaces. `|` ends a lane's script, and `/` a warp's. Letters name blocks.
 *
 *   a=100  a=100@256   malloc; aligned_alloc
 *   a=100!             the same, where every schedule leaves room
 *   -a  ~a             free; a free that another lane makes too
 *   >a=100  <a         malloc, and pass the pointer on with no fence; wait for it, and free it
 *   *a=100  ^a         the same, with calloc; with a realloc in place before the free
 *   +100  .            push a frame; end the stack */
typedef struct race_case {
  const char *name;
  unsigned pages;
  const char *before; /* one lane runs it */
  const char *race;
  const char *options;    /* beyond count=0. At `full` the quarantine is cut to one block, so that it evicts */
  unsigned preemptions;   /* the most that a search can afford, or zero for no bound */
  bool is_sampled_only;   /* its code makes plain writes, which the journal cannot undo */
  bool is_unlimited;      /* at `full`, so that the heap runs out before the limit does */
  bool needs_fresh_loads; /* realloc reads a record that nothing but the order of writes has published */
} race_case;

extern const race_case race_cases[];
extern const size_t race_case_count;

/* Sets the heap up, once per process, and returns the race. */
kernel prepare_case(const race_case *c);

#endif
