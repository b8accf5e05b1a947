#include "sharing/openmp_team.h"

#include "abi/openmp.h"
#include "port/team.h"
#include "safe/record.h"
#include "sharing/chain.h"

/* Lies in a warp's first slot. On chip there is only a pointer to it, since that memory limits occupancy. */
typedef struct warp_stacks {
  wh_slot slot;
  wh_stack lanes[WH_WARP];
  uint64_t grown; /* the chain has, or had, other slots */
} warp_stacks;

static void *WH_ON_CHIP heads[WH_MAX_TEAM / WH_WARP] WH_UNINITIALISED;

WH_INLINE void *WH_ON_CHIP *own_head(void) { return &heads[wh_thread_in_team() / WH_WARP]; }

WH_INLINE wh_lanes whole_warp(void) {
  uint32_t lanes = wh_lesser(wh_team_size() - wh_thread_in_team() / WH_WARP * WH_WARP, WH_WARP);
  return (wh_lanes)-1 >> (sizeof(wh_lanes) * 8 - lanes);
}

WH_OUT_OF_LINE void wh_team_begin(int spmd) {
  if (spmd) {
    if (wh_lane() == 0) *own_head() = NULL;
    wh_sync(whole_warp());
    return;
  }
  /* Workers wait at a barrier until the main thread has work for them. */
  for (uint32_t warp = 0; warp * WH_WARP < wh_team_size(); warp++) heads[warp] = NULL;
}

/* Any lanes of a warp that had no chain just now. Other lanes of it may be here too, apart from these. */
WH_PRIVATE WH_OUT_OF_LINE warp_stacks *start_warp(size_t size) {
  wh_lanes lanes = wh_active_lanes();
  wh_slot *slot;
  wh_stack own = wh_chain_start(lanes, wh_frame_bytes_(size), sizeof(warp_stacks) - sizeof(wh_slot), &slot);
  warp_stacks *stacks = (warp_stacks *)slot;
  for (uint32_t n = wh_rank(lanes); n < WH_WARP; n += wh_count_lanes(lanes)) wh_stack_begin(&stacks->lanes[n]);
  if (wh_leads(lanes)) stacks->grown = false;
  wh_sync(lanes);
  if (wh_leads(lanes) && wh_team_swap_null(own_head(), stacks)) {
    wh_slot_drop(slot, WH_LABEL_NOT_REQUIRED);
    wh_store(&((warp_stacks *)wh_team_load(own_head()))->grown, true);
  }
  wh_sync(lanes);
  stacks = (warp_stacks *)wh_team_load(own_head());
  stacks->lanes[wh_lane()] = own;
  return stacks;
}

WH_PRIVATE WH_OUT_OF_LINE void *push_slowly(size_t size) {
  /* Kernels for global constructors and destructors have no begin and end. */
  if (!wh_the_heap.in_regions) {
    void *frame = malloc(size);
    if (!frame) wh_trap();
    return frame;
  }
  warp_stacks *stacks = (warp_stacks *)wh_team_load(own_head());
  if (stacks) {
    if (!stacks->grown) wh_store(&stacks->grown, true);
  } else {
    stacks = start_warp(size);
  }
  return wh_stack_push(&stacks->lanes[wh_lane()], size);
}

WH_OUT_OF_LINE void *wh_team_push(size_t size) {
  warp_stacks *stacks = wh_the_heap.in_regions ? (warp_stacks *)wh_team_load(own_head()) : NULL;
  if (WH_RARELY(!stacks)) return push_slowly(size);
  wh_stack *own = &stacks->lanes[wh_lane()];
  return WH_RARELY(!wh_stack_has_room_(own, size)) ? push_slowly(size) : wh_stack_push(own, size);
}

WH_OUT_OF_LINE void wh_team_pop(void *frame, size_t size) {
  if (WH_RARELY(!wh_the_heap.in_regions)) {
    free(frame);
    return;
  }
  warp_stacks *stacks = (warp_stacks *)wh_team_load(own_head());
  if (WH_RARELY(!stacks)) {
    wh_record_fault(WH_FAULT_STACK_ORDER, (uintptr_t)frame, NULL);
  } else {
    wh_stack_pop(&stacks->lanes[wh_lane()], frame, size);
  }
}

/* Collective. The warp's threads have finished, and what they wrote is visible to the lanes. */
WH_PRIVATE WH_OUT_OF_LINE void end_warp(wh_lanes lanes, warp_stacks *stacks) {
  bool grown = wh_any(lanes, stacks->grown != 0);
  for (uint32_t n = wh_rank(lanes); grown && n < WH_WARP; n += wh_count_lanes(lanes)) wh_stack_end(&stacks->lanes[n]);
  wh_sync(lanes);
  if (wh_leads(lanes)) SafeFree(stacks, WH_LABEL_END);
}

WH_OUT_OF_LINE void wh_team_end(int spmd) {
  if (spmd) {
    wh_sync(whole_warp());
    if (*own_head()) end_warp(whole_warp(), (warp_stacks *)*own_head());
    return;
  }
  /* Workers never come here, so the main thread returns their chains. A barrier ended each parallel region. */
  for (uint32_t warp = 0; warp * WH_WARP < wh_team_size(); warp++) {
    if (heads[warp]) end_warp(wh_this_lane(), (warp_stacks *)heads[warp]);
  }
}
