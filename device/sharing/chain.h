/* Slot chains: where a warp keeps its lanes' stacks.
 *
 * A slot is one heap block. The warp master, the lowest active lane, allocates it for all the lanes that overflow
 * together, and each of them gets a part of it. Parts are linked per lane, since lanes diverge and each pops in its own
 * order. A slot goes back to the heap with its last part. */
#ifndef WH_SHARING_CHAIN_H
#define WH_SHARING_CHAIN_H

#include <warpheap/stack.h>

#include "port/lanes.h"

#define WH_LABEL_NEW_SLOT "Warp master slot allocation"
#define WH_LABEL_FAILED_REUSE "Failed reuse"
#define WH_LABEL_NOT_REQUIRED "Old slot not required"
#define WH_LABEL_END "Sharing environment end"

typedef struct __attribute__((aligned(16))) wh_slot {
  uint64_t holders;
} wh_slot;

/* Collective. Starts each lane's stack in one slot, with room for a frame of `size`. The slot has `extra` bytes right
 * after its header, and one more holder for them. */
WH_FUNCTION __attribute__((unused)) wh_stack wh_chain_start(wh_lanes lanes, size_t size, uint32_t extra, wh_slot **slot);

/* Any lanes, each giving up one hold on a slot. */
WH_FUNCTION void wh_slot_drop(wh_slot *slot, const char *label);

#endif
