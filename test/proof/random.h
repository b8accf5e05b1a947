/* One seeded stream for programs, schedules and stale loads, so that a seed replays a run. */
#ifndef WH_PROOF_RANDOM_H
#define WH_PROOF_RANDOM_H

#include <stdint.h>

extern uint64_t random_state;

static inline uint32_t random_below(uint32_t end) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)((random_state >> 32) * end >> 32);
}

/* From 1 up to 1 << octaves, evenly over the octaves. */
static inline uint32_t random_magnitude(uint32_t octaves) {
  uint32_t base = 1U << random_below(octaves);
  return base + random_below(base);
}

#endif
