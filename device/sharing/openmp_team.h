/* A stack for each thread of an OpenMP team. LLVM's device runtime calls these through abi/openmp_hooks.c.
 *
 * A thread's stack pointer lies on chip, as one word: its room << WH_TOP_BITS | its top, both in granules.
 * No thread touches another's entries. */
#ifndef WH_SHARING_OPENMP_TEAM_H
#define WH_SHARING_OPENMP_TEAM_H

#include <warpheap/stack.h>

#include "heap/heap.h"
#include "port/team.h"

enum { WH_TOP_BITS = 35 };
extern uint64_t WH_ON_CHIP wh_team_stacks[WH_MAX_TEAM];
extern uint8_t WH_ON_CHIP wh_team_has_stack[WH_MAX_TEAM];

/* They never call back into the program, which keeps LLVM's analysis of a kernel sharp. */
#define WH_HOOK __attribute__((leaf, nothrow))

/* Each thread, when it enters a kernel and before it leaves. It may end more than once. */
WH_HOOK void wh_team_begin(void);
WH_HOOK void wh_team_end(void);

WH_HOOK void *wh_team_push_slowly(size_t size);
WH_HOOK void wh_team_pop_slowly(void *frame, size_t size);

WH_INLINE wh_stack wh_team_unpack(uint64_t packed) {
  char *top = wh_the_heap.blocks + packed % ((uint64_t)1 << WH_TOP_BITS) * WH_GRANULE;
  wh_stack stack = {top, top + (packed >> WH_TOP_BITS) * WH_GRANULE, 0};
  return stack;
}

/* What a push within a part adds to a packed stack. */
WH_INLINE uint64_t wh_team_step(size_t size) {
  uint64_t granules = wh_frame_bytes_(size) / WH_GRANULE;
  return granules - (granules << WH_TOP_BITS);
}

/* Kernels for global constructors and destructors have no begin, so their entries mean nothing. */
WH_INLINE bool wh_team_is_started(uint32_t thread) { return wh_team_has_stack[thread] & wh_the_heap.in_regions; }

WH_INLINE void *wh_team_push(size_t size) {
  uint32_t thread = wh_thread_in_team();
  uint64_t packed = wh_team_stacks[thread];
  wh_stack stack = wh_team_unpack(packed);
  if (WH_RARELY(!wh_team_is_started(thread) || !wh_stack_has_room_(&stack, size))) return wh_team_push_slowly(size);
  wh_team_stacks[thread] = packed + wh_team_step(size);
  return stack.top;
}

WH_INLINE void wh_team_pop(void *frame, size_t size) {
  uint32_t thread = wh_thread_in_team();
  uint64_t packed = wh_team_stacks[thread];
  bool is_on_top = (uintptr_t)frame + wh_frame_bytes_(size) == (uintptr_t)wh_team_unpack(packed).top;
  if (WH_RARELY(!wh_team_is_started(thread) || !is_on_top)) {
    wh_team_pop_slowly(frame, size);
  } else {
    wh_team_stacks[thread] = packed - wh_team_step(size);
  }
}

#endif
