#include "scenario.h"

static void expect_parts_add_up(const wh_usage *usage) {
  EXPECT_EQ(usage->mapped_bytes, usage->committed_bytes + usage->fragmented_bytes + usage->cached_bytes);
}

SCENARIO(small_blocks_are_counted_by_class) {
  void **tiny = SHARED(void *, 100);
  void **medium = SHARED(void *, 50);
  allocate_all(tiny, 10, 100);
  allocate_all(medium, 200, 50);
  free_every(tiny, 100, 4);
  wh_stats stats = stats_now();
  EXPECT_EQ(stats.counted, !has_option("count=0"));
  EXPECT_COUNTED(stats, classes[0].allocations, 100);
  EXPECT_COUNTED(stats, classes[0].frees, 25);
  EXPECT_EQ(stats.classes[0].live_blocks, 75);
  EXPECT_EQ(stats.classes[0].live_bytes, 75 * 16);
  EXPECT_COUNTED(stats, classes[0].peak_bytes, 100 * 16);
  EXPECT_EQ(stats.classes[4].committed_bytes, 50 * 208);
  EXPECT_COUNTED(stats, total.peak_bytes, 100 * 16 + 50 * 208);
  if (!has_option("full")) EXPECT_EQ((stats.classes[0].mapped_bytes + stats.classes[4].mapped_bytes) % PAGE, 0);
  expect_parts_add_up(&stats.total);

  free_every(tiny, 100, 1);
  free_every(medium, 50, 1);
  wh_stats after = stats_now();
  EXPECT_EQ(after.small.fragmented_bytes, 0);
  EXPECT_EQ(after.small.cached_bytes, stats.small.mapped_bytes);
  EXPECT_COUNTED(after, small.peak_bytes, stats.total.peak_bytes);
}

static __global__ void free_and_take(void **block, size_t size) {
  free(*block);
  *block = size ? malloc(size) : NULL;
}

SCENARIO(a_span_adds_and_takes_off_its_own_slack) {
  use_heap_of(2 * MIB);
  EXPECT(allocate_one(20001));
  const size_t kept = 2 * PAGE - 20016;
  void **block = SHARED(void *, 1);
  /* Enough rounds for the cursor to wrap, after which spans come from the cache. */
  for (unsigned round = 0; round < 40; round++) {
    size_t size = 7 * PAGE - (size_t)round % 4 * 9000 - 5;
    size_t committed = (size + 15) / 16 * 16;
    WH_LAUNCH(free_and_take, 1, 1, block, size);
    wh_stats stats = stats_now();
    EXPECT_EQ(stats.large.live_bytes, 20001 + size);
    EXPECT_EQ(stats.large.committed_bytes, 20016 + committed);
    EXPECT_EQ(stats.large.fragmented_bytes, kept + (size + PAGE - 1) / PAGE * PAGE - committed);
    EXPECT_COUNTED(stats, large.allocations, 2 + round);
    expect_parts_add_up(&stats.large);
    EXPECT_EQ(wh_heap_check(), WH_OK);
  }
  WH_LAUNCH(free_and_take, 1, 1, block, (size_t)0);
  wh_stats stats = stats_now();
  EXPECT_EQ(stats.large.fragmented_bytes, kept);
  EXPECT_COUNTED(stats, large.peak_bytes, 20001 + 7 * PAGE - 5);
  EXPECT_BETWEEN(stats.large.cached_bytes, 6 * PAGE, has_option("full") ? 16 * MIB : 2 * MIB);
}

SCENARIO(metadata_takes_under_2_percent) {
  wh_stats stats = stats_now();
  EXPECT_BETWEEN(stats.capacity_bytes, stats.heap_bytes * 98 / 100, stats.heap_bytes);
}
