/* NULL when nothing fits, and only then. */
#include <string.h>

#include "scenario.h"

SCENARIO(the_default_heap_holds_55_mb) {
  void **blocks = SHARED(void *, 5500);
  EXPECT_EQ(allocate_all(blocks, 10000, 5500), 0);
  EXPECT_EQ(stats_now().heap_bytes, 256 * MIB);
}

SCENARIO(the_first_null_names_a_size_that_works) {
  enum { COUNT = 2560 };
  use_heap_of(8 * MIB);
  EXPECT(allocate_all(SHARED(void *, COUNT), 4 * KIB, COUNT) > 0);
  const char *said = take_messages();
  EXPECT_MENTIONS(said, "a request for 4096 bytes in \"malloc\" returned NULL. The heap's limit is 8 MiB. Peak use was",
                  1);
  EXPECT_MENTIONS(said, "7.8 MiB; 7.8 MiB is live now", 1);
  EXPECT_MENTIONS(said, "WARPHEAP_OPTIONS=heap_size=16M", 1);
  use_heap_of(16 * MIB);
  EXPECT_EQ(allocate_all(SHARED(void *, COUNT), 4 * KIB, COUNT), 0);
}

SCENARIO(a_limit_of_zero_or_too_little_gives_null) {
  use_heap_of(0);
  EXPECT(!allocate_one(1));
  EXPECT_MENTIONS(take_messages(), "limit is 0 B", 1);
  EXPECT_EQ(wh_heap_set_size(MIB), WH_OK);
  EXPECT(!allocate_one(2 * MIB));
  EXPECT_MENTIONS(take_messages(), "limit is 1 MiB", 1);
  EXPECT(allocate_one(MIB / 2));
  EXPECT_EQ(wh_heap_set_size(4 * MIB), WH_ERROR_IN_USE);
  EXPECT_MENTIONS(take_messages(), "cannot resize", 1);
  EXPECT_EQ(stats_now().heap_bytes, MIB);
}

SCENARIO(a_block_in_each_class_leaves_room_for_another) {
  use_heap_of(4 * MIB);
  for (size_t size = 16; size <= 512 * KIB; size *= 2) EXPECT(allocate_one(size));
  EXPECT(allocate_one(9480));
}

SCENARIO(a_full_heap_refuses_all_and_serves_again_after_a_free) {
  enum { COUNT = 100000 };
  use_heap_of(2 * MIB);
  void **blocks = SHARED(void *, COUNT);
  size_t fitting =
      has_option("full") ? stats_now().capacity_bytes / 1056 : stats_now().capacity_bytes / PAGE * (PAGE / 1056);
  EXPECT_EQ(allocate_all(blocks, 1052, COUNT), COUNT - fitting);
  unsigned holder = 0;
  while (!blocks[holder]) holder++;
  free_one(blocks[holder]);
  EXPECT(allocate_one(1052));
  EXPECT(!allocate_one(1052));
  EXPECT_MENTIONS(take_messages(), "out of memory", 1);
}

SCENARIO(every_freed_block_of_a_full_heap_is_found_again) {
  static const size_t sizes[] = {16, 48, 1024, 6000, 16384, 32768, 80000};
  for (unsigned n = 0; n < sizeof sizes / sizeof *sizes; n++) {
    size_t heap = sizes[n] < 100 ? 70 * KIB : sizes[n] < 2000 ? 2 * MIB : 20 * MIB;
    unsigned count = (unsigned)(heap / sizes[n]);
    use_heap_of(heap);
    void **blocks = SHARED(void *, count);
    unsigned nulls = allocate_all(blocks, sizes[n], count);
    EXPECT(nulls > 0);
    for (unsigned step = 3; step < 100; step *= 7) {
      free_every(blocks, count, step);
      /* Racing spans may settle in other places than before, but single pages and equal small blocks cannot lose. */
      unsigned now = allocate_all(blocks, sizes[n], count);
      EXPECT_BETWEEN(now, 0, nulls + (sizes[n] > PAGE ? count / 16 : 0));
      nulls = now;
      EXPECT(!allocate_one(sizes[n]));
      EXPECT_EQ(wh_heap_check(), WH_OK);
    }
    EXPECT_MENTIONS(take_messages(), "out of memory", 1);
  }
}

static __global__ void swap_own_block(void **blocks, size_t size, unsigned *nulls) {
  void **own = &blocks[thread_number()];
  for (unsigned round = 0; round < 3 && *own; round++) {
    free(*own);
    *own = malloc(size);
    if (!*own) atomicAdd(nulls, 1U);
  }
}

SCENARIO(threads_that_free_before_they_ask_get_no_null) {
  static const size_t sizes[] = {256, 4096, 16384};
  for (unsigned n = 0; n < sizeof sizes / sizeof *sizes; n++) {
    use_heap_of(256 * sizes[n]);
    void **blocks = SHARED(void *, 256);
    unsigned *nulls = SHARED(unsigned, 1);
    EXPECT(allocate_all(blocks, sizes[n], 256) > 0);
    EXPECT_MENTIONS(take_messages(), "out of memory", 1);
    WH_LAUNCH(swap_own_block, 4, 64, blocks, sizes[n], nulls);
    EXPECT_EQ(*nulls, 0);
  }
}

SCENARIO(memory_moves_between_sizes) {
  static const size_t sizes[] = {512, 100000, 4096, 16384, 1000000, 2048};
  use_heap_of(4 * MIB);
  size_t capacity = stats_now().capacity_bytes;
  for (unsigned n = 0; n < sizeof sizes / sizeof *sizes; n++) {
    unsigned count = (unsigned)(4 * MIB / sizes[n]) + 1;
    void **blocks = SHARED(void *, count);
    allocate_all(blocks, sizes[n], count);
    EXPECT_BETWEEN(stats_now().total.live_bytes, sizes[n] <= PAGE ? capacity : capacity * 7 / 10, capacity);
    free_every(blocks, count, 1);
    void *whole = allocate_one(capacity);
    EXPECT(whole);
    free_one(whole);
  }
  EXPECT_MENTIONS(take_messages(), "out of memory", 1);
}
