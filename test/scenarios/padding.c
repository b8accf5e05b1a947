/* Alignment can use up the heap while the blocks' own bytes are far below its limit. */
#include "scenario.h"

enum { COUNT = 32 };

static __global__ void allocate_far_apart(void **blocks) { blocks[thread_number()] = wh_aligned_alloc(MIB, 16); }

SCENARIO(requests_refused_for_their_padding_cost_nothing) {
  use_heap_of(4 * MIB);
  void **blocks = SHARED(void *, COUNT);
  WH_LAUNCH(allocate_far_apart, 1, COUNT, blocks);
  unsigned served = 0;
  for (unsigned i = 0; i < COUNT; i++) served += blocks[i] != NULL;
  wh_stats stats = stats_now();
  EXPECT_BETWEEN(served, 2, COUNT - 1);
  EXPECT_EQ(stats.total.live_blocks, served);
  EXPECT_MENTIONS(take_messages(), "out of memory", 1);
  free_every(blocks, COUNT, 1);
  EXPECT(allocate_one(stats.capacity_bytes));
}
