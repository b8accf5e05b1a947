#include "sharing/openmp_team.h"

#include "safe/record.h"

uint64_t WH_ON_CHIP wh_team_stacks[WH_MAX_TEAM] WH_UNINITIALISED;
uint8_t WH_ON_CHIP wh_team_has_stack[WH_MAX_TEAM] WH_UNINITIALISED;

/* A kernel is given the on-chip memory that it can reach. So that kernels which share no variable are spared the
 * large array, only push and pop name it, and leave its address here for the end. */
static uint64_t WH_ON_CHIP *volatile WH_ON_CHIP stacks_address WH_UNINITIALISED;

WH_INLINE wh_stack load_stack(const uint64_t WH_ON_CHIP *stacks) {
  uint32_t thread = wh_thread_in_team();
  wh_stack stack = wh_team_unpack(stacks[thread]);
  stack.plain = wh_team_has_stack[thread] - 1U;
  if (!wh_team_has_stack[thread]) wh_stack_begin(&stack);
  return stack;
}

WH_INLINE void store_stack(wh_stack stack) {
  uint32_t thread = wh_thread_in_team();
  wh_team_stacks[thread] =
      (uint64_t)(stack.end - stack.top) / WH_GRANULE << WH_TOP_BITS | wh_offset_of(stack.top) / WH_GRANULE;
  wh_team_has_stack[thread] = (uint8_t)(stack.end ? stack.plain + 1 : 0);
  stacks_address = wh_team_stacks;
}

WH_OUT_OF_LINE void wh_team_begin(void) { wh_team_has_stack[wh_thread_in_team()] = 0; }

WH_OUT_OF_LINE void *wh_team_push_slowly(size_t size) {
  if (!wh_the_heap.in_regions) {
    void *frame = SafeMalloc(size, "shared variable");
    if (!frame) wh_trap();
    return frame;
  }
  wh_stack stack = load_stack(wh_team_stacks);
  void *frame = wh_stack_push(&stack, size);
  store_stack(stack);
  return frame;
}

WH_OUT_OF_LINE void wh_team_pop_slowly(void *frame, size_t size) {
  if (wh_the_heap.in_regions) {
    store_stack(wh_stack_retreat_(load_stack(wh_team_stacks), frame, wh_frame_bytes_(size)));
  } else {
    SafeFree(frame, "shared variable");
  }
}

WH_OUT_OF_LINE void wh_team_end(void) {
  if (!wh_team_has_stack[wh_thread_in_team()]) return;
  wh_stack stack = load_stack(stacks_address);
  wh_team_has_stack[wh_thread_in_team()] = 0;
  wh_stack_release_(stack);
}
