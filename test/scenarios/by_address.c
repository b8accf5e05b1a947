/* The functions behind the header's macros, as programs call them that take their address. */
#include "scenario.h"

enum { BLOCKS = 3 };

static __global__ void allocate_by_address(void **blocks, unsigned *wrong) {
  blocks[0] = (SafeMalloc)(100, "by address");
  stamp(blocks[0], 100, 7);
  blocks[0] = (wh_realloc)(blocks[0], 5000);
  blocks[1] = (wh_calloc)(10, 30);
  blocks[2] = (wh_aligned_alloc)(4096, 48);
  *wrong = !has_stamp(blocks[0], 100, 7) + !has_stamp(blocks[1], 300, 0);
}

static __global__ void free_by_address(void **blocks) { blocks[threadIdx.x] = (SafeFree)(blocks[threadIdx.x], NULL); }

SCENARIO(the_functions_behind_the_macros_do_the_same) {
  void **blocks = SHARED(void *, BLOCKS);
  unsigned *wrong = SHARED(unsigned, 1);
  WH_LAUNCH(allocate_by_address, 1, 1, blocks, wrong);
  EXPECT_EQ(*wrong, 0);
  EXPECT_EQ((uintptr_t)blocks[2] % 4096, 0);
  EXPECT_EQ(stats_now().total.committed_bytes, 5008 + 304 + 48);
  WH_LAUNCH(free_by_address, 1, BLOCKS, blocks);
  EXPECT(!blocks[0] && !blocks[1] && !blocks[2]);
  EXPECT_EQ(stats_now().total.live_blocks, 0);
}
