/* The steps at which device code meets the test machine, and the places in the source that take them. */
#ifndef WH_PROOF_STEPS_H
#define WH_PROOF_STEPS_H

#include <stddef.h>
#include <stdint.h>

typedef enum step_kind {
  STEP_LOAD,
  STEP_STORE,
  STEP_EXCHANGE,
  STEP_ADD,
  STEP_AND,
  STEP_OR,
  STEP_MAX,
  STEP_MIN_SIGNED,
  STEP_COMPARE_SWAP,
  STEP_FENCE,
  STEP_SYNC
} step_kind;

/* What a mutant does at its site. */
typedef enum weakening {
  INTACT,
  UNORDERED, /* a fence, an acquire or a wh_sync orders nothing */
  TORN,      /* a read-modify-write is a load and then a store */
  FROZEN,    /* a load returns what the word held at the launch */
  LOST,      /* a store does nothing */
  WEAKENINGS
} weakening;

/* The linker lays these out as an array, which the alignment keeps free of gaps. */
typedef struct __attribute__((aligned(64))) step_site {
  const char *file, *function, *call;
  unsigned line, order;
  step_kind kind;
  bool acquires;
  bool was_reached;
  weakening weakened;
} step_site;

#define SITE(call, kind, acquires)                                                                                   \
  __extension__({                                                                                                    \
    static step_site here                                                                                            \
        __attribute__((section("proof_sites"))) = {__FILE__, __func__, call, __LINE__, __COUNTER__, kind, acquires}; \
    &here;                                                                                                           \
  })

typedef enum collective_kind {
  LANES_BALLOT,
  LANES_SHUFFLE,
  LANES_MATCH,
  LANES_SUM,
  LANES_GREATEST,
  LANES_ORDERED_SYNC,
  LANES_BARE_SYNC
} collective_kind;

/* ---- In a lane. Masks and lane numbers are the warp's own. ---- */

extern unsigned this_lane, this_warp;

/* An atomic comes in two halves. The compiler drops the second if its value is not used, and so the machine learns
 * which atomics a GPU would send off without waiting. */
void lane_issue(step_site *at, const uint64_t *word, uint64_t value, uint64_t expected);
uint64_t lane_await(void) __attribute__((pure));

void lane_fence(step_site *at);
void lane_synchronize(step_site *at, uint64_t lanes);
uint64_t lane_collective(collective_kind kind, uint64_t lanes, uint32_t value, uint32_t from);
uint64_t lane_gather(void);
void lane_pause(void);

/* Announces a plain access, which must be ordered with those of other lanes. */
void lane_touch(const void *start, size_t bytes, bool writes);

/* Anywhere. Prints the last steps and the message, and ends the process. */
void fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

#endif
