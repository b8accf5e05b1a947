/* The scratch stack, and the slot chains under it. */
#include <warpheap/stack.h>

#include "scenario.h"

enum { DEEPEST = 24, MODEL_THREADS = 600 };

/* Mostly small, with some of every size up to beyond a page, and some empty. */
static __device__ uint32_t frame_size(uint32_t seed) {
  uint32_t kind = mix(seed * 3) % 16;
  return kind == 0 ? 0 : random_size(seed, 1, kind == 1 ? 15 : 8);
}

/* Each thread pushes and pops at random, and keeps its own list of what should be on its stack. It stops with frames
 * left, which it shows to the host, and half the threads pop those before they end. */
static __global__ void random_walk(uint32_t seed, unsigned steps, void **last, size_t *last_sizes, unsigned *wrong) {
  unsigned id = thread_number();
  if (id >= MODEL_THREADS || mix(id + seed) % 5 == 0) return;
  void *frames[DEEPEST];
  uint32_t sizes[DEEPEST];
  unsigned depth = 0;
  wh_stack stack;
  wh_stack_begin(&stack);
  for (unsigned step = 0; step < steps || (!last && depth && id % 2); step++) {
    /* Some warps move together, and the others' lanes each go their own way. */
    uint32_t choice = mix(seed + step * 7919 + (id / 64 % 2 ? id : id / 64));
    if (step < steps && depth < DEEPEST && (!depth || choice % 8 < (step / 16 % 2 ? 2U : 6U))) {
      sizes[depth] = frame_size(choice + id % 3);
      frames[depth] = wh_stack_push(&stack, sizes[depth]);
      if ((uintptr_t)frames[depth] % 16) atomicAdd(wrong, 1);
      if (sizes[depth]) stamp(frames[depth], sizes[depth], id * 31 + depth);
      depth++;
    } else {
      depth--;
      if (sizes[depth] && !has_stamp(frames[depth], sizes[depth], id * 31 + depth)) atomicAdd(wrong, 1);
      wh_stack_pop(&stack, frames[depth], sizes[depth]);
    }
  }
  for (unsigned n = 0; last && n < depth; n++) {
    last[id * DEEPEST + n] = frames[n];
    last_sizes[id * DEEPEST + n] = sizes[n] ? sizes[n] : 1;
  }
  if (!last) wh_stack_end(&stack);
}

SCENARIO(stacks_agree_with_a_model) {
  unsigned *wrong = SHARED(unsigned, 1);
  use_heap_of(64 * MIB);
  WH_LAUNCH(random_walk, blocks_for(MODEL_THREADS), 256, scenario_seed, 100, (void **)NULL, (size_t *)NULL, wrong);
  EXPECT_EQ(stats_now().total.live_blocks, 0);

  void **frames = SHARED(void *, MODEL_THREADS *DEEPEST);
  size_t *sizes = SHARED(size_t, MODEL_THREADS *DEEPEST);
  WH_LAUNCH(random_walk, blocks_for(MODEL_THREADS), 256, ~scenario_seed, 45, frames, sizes, wrong);
  expect_disjoint(frames, sizes, MODEL_THREADS * DEEPEST);
  EXPECT_EQ(*wrong, 0);
}

static __global__ void push_word_then_vector(uintptr_t *misaligned, unsigned *spills) {
  wh_stack stack;
  wh_stack_begin(&stack);
  for (unsigned n = 0; n < 40; n++) {
    char *word = (char *)wh_stack_push(&stack, 4);
    char *vector = (char *)wh_stack_push(&stack, 16);
    char *next = (char *)wh_stack_push(&stack, 4);
    if (((uintptr_t)word | (uintptr_t)vector) % 16) *misaligned = (uintptr_t)vector;
    if (vector != word + 16 || next != vector + 16) atomicAdd(spills, 1);
  }
  wh_stack_end(&stack);
}

SCENARIO(frames_are_aligned_before_and_after_a_spill) {
  uintptr_t *misaligned = SHARED(uintptr_t, 1);
  unsigned *spills = SHARED(unsigned, 1);
  WH_LAUNCH(push_word_then_vector, 1, 70, misaligned, spills);
  EXPECT_EQ(*misaligned, 0);
  EXPECT_BETWEEN(*spills, 70, 70 * 6);
}

static __global__ void cross_a_boundary(unsigned times) {
  wh_stack stack;
  wh_stack_begin(&stack);
  for (unsigned n = 0; n < times; n++) {
    void *outer = wh_stack_push(&stack, 48);
    wh_stack_pop(&stack, wh_stack_push(&stack, 5000), 5000);
    wh_stack_pop(&stack, outer, 48);
  }
  wh_stack_end(&stack);
}

SCENARIO(crossing_a_slot_boundary_again_costs_no_heap_call) {
  WH_LAUNCH(cross_a_boundary, 1, 1, 100);
  EXPECT_COUNTED(stats_now(), total.allocations, 2);
  EXPECT_EQ(stats_now().total.live_blocks, 0);
}

static __global__ void push_huge(size_t size, unsigned *wrong) {
  wh_stack stack;
  wh_stack_begin(&stack);
  size = threadIdx.x % 2 ? size : 8;
  void *frame = wh_stack_push(&stack, size);
  stamp(frame, size, threadIdx.x);
  __syncthreads();
  if (!has_stamp(frame, size, threadIdx.x)) atomicAdd(wrong, 1);
  wh_stack_pop(&stack, frame, size);
  wh_stack_end(&stack);
}

SCENARIO(a_warps_frames_may_fill_most_of_the_heap) {
  unsigned *wrong = SHARED(unsigned, 1);
  WH_LAUNCH(push_huge, 1, 4, 60 * MIB, wrong);
  EXPECT_EQ(*wrong, 0);
  EXPECT_EQ(stats_now().total.live_blocks, 0);
}

static __global__ void pop_out_of_order(size_t second_size, unsigned *wrong) {
  wh_stack stack;
  wh_stack_begin(&stack);
  void *first = wh_stack_push(&stack, 32);
  void *second = wh_stack_push(&stack, second_size);
  stamp(first, 32, 1);
  stamp(second, second_size, 2);
  wh_stack_pop(&stack, first, 32);
  stamp(wh_stack_push(&stack, 16), 16, 3);
  if (!has_stamp(first, 32, 1) || !has_stamp(second, second_size, 2)) atomicAdd(wrong, 1);
  wh_stack_end(&stack);
}

SCENARIO(a_pop_out_of_order_is_reported_and_ignored) {
  unsigned *wrong = SHARED(unsigned, 1);
  for (size_t size = 16; size <= 4096; size *= 256) { /* in the first frame's slot, and in another */
    use_heap_of(MIB);
    WH_LAUNCH(pop_out_of_order, 1, 40, size, wrong);
    EXPECT_EQ(stats_now().total.live_blocks, 0);
    EXPECT_MENTIONS(take_messages(), "warpheap: stack order", 1);
  }
  EXPECT_EQ(*wrong, 0);
}
