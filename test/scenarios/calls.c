/* The calls beside malloc and free, and sizes at the edges. */
#include <string.h>

#include "scenario.h"

static __global__ void ask_for_nothing(void **blocks) {
  blocks[thread_number()] = SafeMalloc(0, NULL);
  free(NULL);
}

static __global__ void safe_free(void **blocks) { blocks[thread_number()] = SafeFree(blocks[thread_number()], "done"); }

SCENARIO(a_size_of_zero_gets_a_block_of_its_own) {
  void **blocks = SHARED(void *, 64);
  size_t *sizes = SHARED(size_t, 64);
  WH_LAUNCH(ask_for_nothing, 1, 64, blocks);
  for (unsigned i = 0; i < 64; i++) sizes[i] = 1;
  expect_disjoint(blocks, sizes, 64);
  EXPECT_EQ(stats_now().total.live_blocks, 64);
  WH_LAUNCH(safe_free, 1, 64, blocks);
  for (unsigned i = 0; i < 64; i++) EXPECT(!blocks[i]);
  EXPECT_EQ(stats_now().total.live_blocks, 0);
}

static __global__ void ask_for_too_much(void **blocks) {
  const size_t half = (size_t)1 << 63;
  const size_t sizes[] = {half,          half - 1,        half + 16,     SIZE_MAX,
                          SIZE_MAX - 15, SIZE_MAX - PAGE, 64 * GIB + 16, (size_t)1 << 46};
  size_t size = sizes[thread_number() % 8];
  switch (thread_number() / 8) {
    case 0:
      blocks[thread_number()] = malloc(size);
      break;
    case 1:
      blocks[thread_number()] = wh_calloc(size, 2);
      break;
    case 2:
      blocks[thread_number()] = wh_calloc(((size_t)1 << 32) + thread_number() % 2, (size_t)1 << 32);
      break;
    case 3:
      blocks[thread_number()] = wh_aligned_alloc(half, 16);
      break;
    default:
      blocks[thread_number()] = wh_aligned_alloc(4096, size);
  }
}

SCENARIO(huge_and_overflowing_sizes_get_null) {
  void **blocks = SHARED(void *, 40);
  memset((void *)blocks, 1, 40 * sizeof *blocks);
  WH_LAUNCH(ask_for_too_much, 1, 40, blocks);
  for (unsigned i = 0; i < 40; i++) EXPECT(!blocks[i]);
  EXPECT_MENTIONS(take_messages(), "out of memory", 1);
}

SCENARIO(a_heap_and_a_block_above_4_gib) {
  use_heap_of(6 * GIB);
  void **blocks = SHARED(void *, 3);
  size_t *sizes = SHARED(size_t, 3);
  sizes[0] = 5 * GIB + 1;
  sizes[1] = 100;
  sizes[2] = 500 * MIB;
  EXPECT_EQ(allocate_each(blocks, sizes, 3), 0);
  expect_disjoint(blocks, sizes, 3);
  EXPECT_EQ(stats_now().large.live_bytes, sizes[0] + sizes[2]);
  unsigned char last = 1;
  copy_from_device(&last, (char *)blocks[0] + 5 * GIB, 1);
  EXPECT_EQ(last, 0);
  free_every(blocks, 3, 1);
  EXPECT_EQ(stats_now().total.live_bytes, 0);
}

static __global__ void allocate_aligned(void **blocks, const size_t *sizes, const size_t *alignments) {
  unsigned i = thread_number();
  if (!blocks[i]) blocks[i] = wh_aligned_alloc(alignments[i], sizes[i]);
}

SCENARIO(aligned_blocks_are_aligned) {
  enum { COUNT = 256 };
  void **blocks = SHARED(void *, COUNT);
  size_t *sizes = SHARED(size_t, COUNT);
  size_t *alignments = SHARED(size_t, COUNT);
  for (unsigned i = 0; i < COUNT; i++) {
    sizes[i] = random_size(i + scenario_seed, 1, 16);
    alignments[i] = (size_t)1 << mix(i) % 21;
  }
  for (unsigned round = 0; round < 3; round++) {
    WH_LAUNCH(allocate_aligned, 1, COUNT, blocks, sizes, alignments);
    for (unsigned i = 0; i < COUNT; i++) EXPECT(blocks[i] && (uintptr_t)blocks[i] % alignments[i] == 0);
    expect_disjoint(blocks, sizes, COUNT);
    free_every(blocks, COUNT, 2 + round);
  }
}

SCENARIO(padded_and_plain_blocks_of_one_length_share_a_warp) {
  void **blocks = SHARED(void *, 64);
  size_t *sizes = SHARED(size_t, 64);
  size_t *alignments = SHARED(size_t, 64);
  for (unsigned i = 0; i < 64; i++) {
    sizes[i] = i % 3 ? 64 : 16;
    alignments[i] = i % 3 ? 16 : 64;
  }
  WH_LAUNCH(allocate_aligned, 1, 64, blocks, sizes, alignments);
  expect_disjoint(blocks, sizes, 64);
  EXPECT_EQ(stats_now().total.live_bytes, 42 * 64 + 22 * 16);
}

SCENARIO(aligned_blocks_fill_the_heap_and_its_holes) {
  enum { COUNT = 256 };
  use_heap_of(200 * KIB);
  void **blocks = SHARED(void *, COUNT);
  size_t *sizes = SHARED(size_t, COUNT);
  for (unsigned i = 0; i < COUNT; i++) sizes[i] = KIB;
  for (unsigned round = 0; round < 2; round++) {
    WH_LAUNCH(allocate_aligned, 1, COUNT, blocks, sizes, sizes);
    wh_stats stats = stats_now();
    EXPECT_EQ(stats.total.live_bytes, stats.capacity_bytes);
    free_every(blocks, COUNT, 3);
  }
  EXPECT_MENTIONS(take_messages(), "out of memory", 1);
}

SCENARIO(an_alignment_that_is_no_power_of_two_is_refused) {
  void **blocks = SHARED(void *, 1);
  size_t *sizes = SHARED(size_t, 1);
  *sizes = 48;
  WH_LAUNCH(allocate_aligned, 1, 1, blocks, sizes, sizes);
  EXPECT(!*blocks);
  EXPECT_MENTIONS(take_messages(), "48 in \"aligned_alloc\" is not a power of two", 1);
}

static __global__ void soil_and_clear(unsigned *wrong, uint32_t seed) {
  for (unsigned round = 0; round < 4; round++) {
    size_t size = random_size(thread_number() + round * 999 + seed, 1, thread_number() % 32 ? 9 : 15);
    unsigned char *bytes = (unsigned char *)wh_calloc(size, 3);
    unsigned dirty = !bytes;
    for (size_t n = 0; bytes && n < 3 * size; n++) {
      dirty |= bytes[n];
      bytes[n] = 0xff;
    }
    if (dirty) atomicAdd(wrong, 1U);
    free(bytes);
  }
}

SCENARIO(calloc_clears_reused_memory) {
  use_heap_of(MIB);
  unsigned *wrong = SHARED(unsigned, 1);
  for (uint32_t n = 0; n < 4; n++) WH_LAUNCH(soil_and_clear, 1, 100, wrong, scenario_seed + n);
  EXPECT_EQ(*wrong, 0);
}

static __global__ void resize_at_random(unsigned *wrong, uint32_t seed) {
  unsigned char *bytes = NULL;
  size_t kept = 0;
  for (unsigned round = 0; round < 8; round++) {
    size_t size = random_size(thread_number() + round * 999 + seed, 1, thread_number() % 16 ? 9 : 16) - 1;
    bytes = (unsigned char *)wh_realloc(bytes, size);
    unsigned garbled = !bytes;
    for (size_t n = 0; bytes && n < size; n++) {
      garbled |= n < kept && bytes[n] != (unsigned char)(n * 7 + thread_number());
      bytes[n] = (unsigned char)(n * 7 + thread_number());
    }
    if (garbled) atomicAdd(wrong, 1U);
    kept = size;
  }
  free(bytes);
}

SCENARIO(realloc_keeps_the_contents) {
  unsigned *wrong = SHARED(unsigned, 1);
  WH_LAUNCH(resize_at_random, 1, 100, wrong, scenario_seed);
  EXPECT_EQ(*wrong, 0);
  EXPECT_EQ(stats_now().total.live_blocks, 0);
}

static __global__ void resize(void *block, size_t size, void **result) { *result = wh_realloc(block, size); }

SCENARIO(realloc_in_a_full_heap_loses_nothing) {
  use_heap_of(100 * KIB);
  size_t capacity = stats_now().capacity_bytes;
  void *block = allocate_one(capacity);
  void **result = SHARED(void *, 1);
  WH_LAUNCH(resize, 1, 1, block, (size_t)10, result);
  EXPECT(*result == block);
  EXPECT_MENTIONS(take_messages(), "out of memory", 0); /* the program got no NULL */
  WH_LAUNCH(resize, 1, 1, block, capacity + 1, result);
  EXPECT(!*result);
  EXPECT_EQ(stats_now().total.live_bytes, has_option("full") ? 16 : capacity);
  EXPECT_MENTIONS(take_messages(), "out of memory", 1);
}
