/* Any subset of lanes, each with its own size. */
#include "scenario.h"

static void allocate_and_free(const size_t *sizes, unsigned count) {
  void **blocks = SHARED(void *, count);
  EXPECT_EQ(allocate_each(blocks, sizes, count), 0);
  expect_disjoint(blocks, sizes, count);
  EXPECT_EQ(wh_heap_check(), WH_OK);
  free_every(blocks, count, 1);
  EXPECT_EQ(stats_now().total.live_blocks, 0);
}

SCENARIO(odd_and_even_lanes_ask_for_different_sizes) {
  static const size_t pairs[][2] = {{16, 48}, {1, 4000}, {432, 433}, {16384, 16}, {24, 16385}, {70000, 9000}};
  for (unsigned n = 0; n < sizeof pairs / sizeof *pairs; n++) {
    size_t *sizes = SHARED(size_t, 256);
    for (unsigned i = 0; i < 256; i++) sizes[i] = pairs[n][i % 2];
    allocate_and_free(sizes, 256);
  }
}

SCENARIO(any_subset_of_lanes_allocates) {
  static const uint64_t masks[] = {1 << 7, 0xaaaaaaaaaaaaaaaa, 0x8000000080000000, 0xfffffffefffffffe,
                                   0x0123456789abcdef};
  for (unsigned n = 0; n < sizeof masks / sizeof *masks; n++) {
    unsigned count = 200 + n; /* the last warp is partial */
    size_t *sizes = SHARED(size_t, count);
    for (unsigned i = 0; i < count; i++) sizes[i] = masks[n] >> i % 64 & 1 ? random_size(i + scenario_seed, 1, 16) : 0;
    allocate_and_free(sizes, count);
  }
}

SCENARIO(every_small_size_is_served) {
  enum { COUNT = 1100 };
  size_t *sizes = SHARED(size_t, COUNT);
  for (unsigned i = 0; i < COUNT; i++) sizes[i] = 16 * (i + 1) - i % 16;
  allocate_and_free(sizes, COUNT);
}

static __global__ void use_temporaries(unsigned *wrong) {
  for (unsigned round = 0; round < 4; round++) {
    unsigned tag = thread_number() + round;
    void *block = malloc(40);
    if (block) stamp(block, 40, tag);
    if (!block || !has_stamp(block, 40, tag)) atomicAdd(wrong, 1U);
    free(block);
  }
}

SCENARIO(every_thread_uses_temporaries) {
  unsigned *wrong = SHARED(unsigned, 1);
  WH_LAUNCH(use_temporaries, 16, 1024, wrong);
  EXPECT_EQ(*wrong, 0);
  wh_stats stats = stats_now();
  EXPECT_COUNTED(stats, classes[2].allocations, 4 * 16 * 1024);
  EXPECT_EQ(stats.total.live_blocks, 0);
}

static __global__ void fill_with_numbers(unsigned **block, unsigned count) {
  *block = (unsigned *)malloc(count * sizeof **block);
  for (unsigned i = 0; i < count; i++) (*block)[i] = i * i;
}

SCENARIO(the_host_copies_from_a_block) {
  static unsigned copy[5000];
  unsigned **block = SHARED(unsigned *, 1);
  for (unsigned count = 50; count <= 5000; count *= 100) {
    WH_LAUNCH(fill_with_numbers, 1, 1, block, count);
    copy_from_device(copy, *block, count * sizeof *copy);
    for (unsigned i = 0; i < count; i++) EXPECT_EQ(copy[i], i * i);
  }
}
