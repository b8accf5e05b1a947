/* A bad free is reported once, and changes nothing. */
#include "scenario.h"

static const size_t sizes_to_try[] = {16, 100, 5000, 16384, 100000};
enum { SIZES = sizeof sizes_to_try / sizeof *sizes_to_try };

SCENARIO(a_double_free_is_reported_once) {
  for (unsigned n = 0; n < SIZES; n++) {
    use_heap_of(MIB);
    void **blocks = SHARED(void *, 3);
    allocate_all(blocks, sizes_to_try[n], 3);
    for (unsigned times = 0; times < 3; times++) free_one(blocks[1]);
    EXPECT_EQ(stats_now().total.live_blocks, 2);
    EXPECT_EQ(wh_heap_check(), WH_OK);
    const char *said = take_messages();
    EXPECT_MENTIONS(said, "warpheap: double free", 1);
    EXPECT_MENTIONS(said, "warpheap:", 1);
  }
}

static __global__ void all_free(void *block) { SafeFree(block, "everyone\033[2J %s"); }

SCENARIO(of_many_lanes_that_free_one_block_one_succeeds) {
  for (unsigned n = 0; n < SIZES; n++) {
    use_heap_of(MIB);
    void **blocks = SHARED(void *, 2);
    allocate_all(blocks, sizes_to_try[n], 2);
    WH_LAUNCH(all_free, 2, 100, blocks[0]);
    EXPECT_COUNTED(stats_now(), total.frees, 1);
    EXPECT_EQ(wh_heap_check(), WH_OK);
    const char *said = take_messages();
    EXPECT_MENTIONS(said, "in \"everyone?[2J %s\" is not allocated", 1);
    EXPECT_MENTIONS(said, "warpheap:", 1);
  }
}

SCENARIO(an_interior_pointer_is_refused) {
  static const size_t cases[][2] = {{16, 1}, {100, 16}, {5000, 4096}, {16384, 16368}, {100000, 16}, {100000, 32768}};
  for (unsigned n = 0; n < sizeof cases / sizeof *cases; n++) {
    use_heap_of(MIB);
    char *block = (char *)allocate_one(cases[n][0]);
    free_one(block + cases[n][1]);
    EXPECT_EQ(stats_now().total.live_blocks, 1);
    EXPECT_EQ(wh_heap_check(), WH_OK);
    EXPECT_MENTIONS(take_messages(), "is not the start of a block", 1);
  }
}

SCENARIO(a_foreign_pointer_is_refused) {
  free_one(SHARED(char, 64));
  free_one(SHARED(char, 64));
  const char *said = take_messages();
  EXPECT_MENTIONS(said, "is not in the heap", 1);
#ifdef __CUDACC__
  EXPECT_MENTIONS(said, "a file built without warpheap's flags", 1);
#endif
}

static __global__ void grow(void *block, void **result) { *result = wh_realloc(block, 999); }

SCENARIO(realloc_refuses_a_freed_block) {
  void **result = SHARED(void *, 1);
  void *block = *result = allocate_one(64);
  free_one(block);
  WH_LAUNCH(grow, 1, 1, block, result);
  EXPECT(!*result);
  EXPECT_MENTIONS(take_messages(), "in \"realloc\" is not allocated", 1);
}
