/* Random calls from random lanes in heaps so small that pages keep changing hands, against a shadow map. */
#include "scenario.h"

enum { BLOCKS = 3, MOST_THREADS = 384, SLOTS = 4, STEPS = 10, SHADOW_GRANULES = (32 << 20) / 16 };

typedef struct slot {
  void *block;
  uint32_t size, tag;
} slot;

typedef struct model {
  slot slots[MOST_THREADS * SLOTS];
  unsigned shadow[SHADOW_GRANULES]; /* the tag of the block on each granule; addresses wrap beyond the heap's size */
  unsigned overlaps, garbled, misaligned, served;
} model;

/* Every granule of a block's ends and of small blocks; one per page between. */
static __device__ void paint(model *m, const slot *s, unsigned from, unsigned to) {
  uint32_t granules = (s->size + 15) / 16;
  for (uint32_t n = 0; n < granules; n++) {
    uintptr_t granule = (uintptr_t)s->block / 16 + n;
    if (n >= 8 && n + 8 < granules && granule % 64) continue;
    if (atomicExch(&m->shadow[granule % SHADOW_GRANULES], to) != from) atomicAdd(&m->overlaps, 1U);
  }
}

static __global__ void take_steps(model *m, uint32_t seed, uint32_t octaves) {
  /* Each launch frees other threads' blocks. */
  slot *own = &m->slots[(size_t)(thread_number() * 5 + seed % 1000) % (BLOCKS * blockDim.x) * SLOTS];
  for (uint32_t step = 0; step < STEPS; step++) {
    uint32_t warp_choice = mix(seed + step + thread_number() / 64 * 100);
    uint32_t choice = mix(mix(seed + step) + thread_number());
    if (choice % 32 > warp_choice % 48) continue; /* from one lane of a warp to all */
    slot *s = &own[choice / 32 % SLOTS];
    if (s->block) {
      if (!has_stamp(s->block, s->size, s->tag)) atomicAdd(&m->garbled, 1U);
      paint(m, s, s->tag, 0);
      s->block = SafeFree(s->block, "model");
      if (choice / 128 % 2) continue;
    }
    size_t alignment = choice / 256 % 32 ? 16 : (size_t)16 << choice / 8192 % 12;
    s->size = random_size(warp_choice / 64 % 3 ? choice : warp_choice, 1, octaves);
    s->tag = choice | 1;
    s->block = alignment == 16 ? SafeMalloc(s->size, "model") : wh_aligned_alloc(alignment, s->size);
    if (!s->block) continue;
    if ((uintptr_t)s->block % alignment) atomicAdd(&m->misaligned, 1U);
    atomicAdd(&m->served, 1U);
    paint(m, s, 0, s->tag);
    stamp(s->block, s->size, s->tag);
  }
}

static void expect_heap_matches(const model *m) {
  EXPECT_EQ(m->overlaps, 0);
  EXPECT_EQ(m->garbled, 0);
  EXPECT_EQ(m->misaligned, 0);
  EXPECT_EQ(wh_heap_check(), WH_OK);
  uint64_t blocks = 0;
  uint64_t committed = 0;
  for (unsigned n = 0; n < MOST_THREADS * SLOTS; n++) {
    blocks += m->slots[n].block != NULL;
    committed += m->slots[n].block ? (m->slots[n].size + 15) / 16 * 16 : 0;
  }
  wh_stats stats = stats_now();
  EXPECT_EQ(stats.total.live_blocks, blocks);
  EXPECT_EQ(stats.total.committed_bytes, committed);
  EXPECT_COUNTED(stats, total.allocations, m->served);
}

static __global__ void free_slots(model *m) { free(m->slots[thread_number()].block); }

static void run_model(unsigned threads_per_block) {
  static const size_t heaps[] = {40 * KIB, 600 * KIB, 8 * MIB};
  for (unsigned n = 0; n < sizeof heaps / sizeof *heaps; n++) {
    use_heap_of(heaps[n]);
    model *m = SHARED(model, 1);
    for (uint32_t launch = 0; launch < 4; launch++) {
      uint32_t seed = mix(scenario_seed * 64 + n * 8 + launch);
      WH_LAUNCH(take_steps, BLOCKS, threads_per_block, m, seed, 5 + 3 * n + seed % 8); /* sizes drift */
      expect_heap_matches(m);
    }
    EXPECT_BETWEEN(m->served, 100, UINT32_MAX);
    WH_LAUNCH(free_slots, MOST_THREADS * SLOTS / 128, 128, m);
    EXPECT(allocate_one(stats_now().capacity_bytes));
    EXPECT_MENTIONS(take_messages(), " free on device", 0);
  }
}

SCENARIO(random_calls_agree_with_a_shadow_map) {
  run_model(MOST_THREADS / BLOCKS); /* a crowd, which is slow to simulate on a full heap */
}

SCENARIO(random_calls_of_three_warps_agree_with_a_shadow_map) {
  run_model(32); /* cheap enough for hundreds of seeds */
}
