#include "sharing/chain.h"

#include "safe/record.h"

/* Lies just past a lane's data, where its stack's `end` points. */
typedef struct __attribute__((aligned(16))) part {
  char *data;
  char *previous_top; /* the stack pointer that the previous part was left with */
  struct part *previous, *next;
  wh_slot *slot;
  size_t wanted; /* how much the parts after this one last had to hold */
} part;

enum {
  LEAST_PART = 64,
  /* Parts double, and take in those that were trimmed, up to this. Beyond it they only fit their first frame. */
  MOST_SPARE = 64 << 10,
  LOW_BITS = 12,
};
#define LARGEST_PART ((size_t)1 << 33)

WH_INLINE size_t capacity_of(const part *p) { return (size_t)((const char *)p - p->data); }
WH_INLINE size_t larger_of(size_t a, size_t b) { return a > b ? a : b; }
WH_INLINE size_t spare_of(size_t bytes) { return bytes < MOST_SPARE ? bytes : (size_t)MOST_SPARE; }
WH_INLINE bool is_master(wh_lanes lanes) { return !(lanes & wh_lanes_below()); }

WH_INLINE wh_stack stack_in(part *p, char *top) {
  wh_stack stack = {top, (char *)p};
  return stack;
}

/* Collective. wh_sum_below for sizes up to LARGEST_PART. */
WH_INLINE size_t bytes_below(wh_lanes lanes, size_t bytes) {
  uint32_t granules = (uint32_t)(bytes / WH_GRANULE);
  size_t below = wh_sum_below(lanes, granules % (1 << LOW_BITS));
  if (wh_any(lanes, granules >> LOW_BITS != 0)) below += (size_t)wh_sum_below(lanes, granules >> LOW_BITS) << LOW_BITS;
  return below * WH_GRANULE;
}

/* Collective. Gives each lane an unlinked part of `capacity` bytes. Ends the kernel if the heap has no room. */
WH_INLINE part *new_parts(wh_lanes lanes, size_t capacity, uint32_t extra) {
  bool too_large = wh_any(lanes, capacity > LARGEST_PART);
  size_t offset = sizeof(wh_slot) + extra + bytes_below(lanes, too_large ? 0 : capacity + sizeof(part));
  size_t bytes = wh_from_leader64(lanes, offset + capacity + sizeof(part));
  wh_slot *slot = NULL;
  if (is_master(lanes)) {
    if (!too_large) slot = (wh_slot *)SafeMalloc(bytes, WH_LABEL_NEW_SLOT);
    if (slot) slot->holders = wh_count_lanes(lanes) + (extra != 0);
  }
  wh_sync(lanes);
  uint64_t place = wh_shuffle64(lanes, wh_offset_of(slot), wh_first_lane(lanes));
  if (place >= wh_the_heap.block_bytes) {
    wh_record_fault(WH_FAULT_STACK_EXHAUSTED, capacity, NULL);
    wh_trap();
  }
  char *data = wh_the_heap.blocks + place + offset;
  part *p = (part *)(data + capacity);
  part fresh = {data, NULL, NULL, NULL, (wh_slot *)(wh_the_heap.blocks + place), 0};
  *p = fresh;
  return p;
}

WH_FUNCTION wh_stack wh_chain_start(wh_lanes lanes, size_t size, uint32_t extra, wh_slot **slot) {
  part *first = new_parts(lanes, larger_of(size, LEAST_PART), extra);
  *slot = first->slot;
  return stack_in(first, first->data);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_slot_drop(wh_slot *slot, const char *label) {
  wh_lanes lanes = wh_active_lanes();
  uint64_t granule = wh_offset_of(slot) / WH_GRANULE;
  lanes = wh_match(lanes, (uint32_t)granule) & wh_match(lanes, wh_high_half(granule));
  wh_sync(lanes);
  if (!is_master(lanes)) return;
  /* Holders that leave early release their accesses here; SafeFree's fence acquires them for the last. */
  uint64_t leaving = wh_count_lanes(lanes);
  if (wh_load(&slot->holders) != leaving) {
    wh_fence();
    if (wh_fetch_add(&slot->holders, 0 - leaving) != leaving) return;
  }
  SafeFree(slot, label);
}

/* Leaves an empty part for the one before it. The empty part is kept, so that going back and forth over the boundary
 * costs no heap call; what came after it is not. */
WH_INLINE wh_stack step_back(part *current) {
  part *beyond = current->next;
  if (beyond) {
    current->previous->wanted = spare_of(capacity_of(current) + larger_of(capacity_of(beyond), current->wanted));
    current->next = NULL;
    wh_slot_drop(beyond->slot, WH_LABEL_NOT_REQUIRED);
  }
  return stack_in(current->previous, current->previous_top);
}

WH_INLINE bool has_emptied(wh_stack stack) {
  const part *current = (const part *)stack.end;
  return current && stack.top == current->data && current->previous;
}

WH_EXPORT WH_OUT_OF_LINE wh_stack wh_stack_grow_(wh_stack stack, size_t size) {
  if (has_emptied(stack)) stack = step_back((part *)stack.end);
  if (wh_stack_has_room_(&stack, size)) return stack;
  part *current = (part *)stack.end;
  part *next = current ? current->next : NULL;
  size = larger_of(size, current ? current->wanted : (size_t)LEAST_PART);
  if (next && capacity_of(next) < size) {
    wh_slot_drop(next->slot, WH_LABEL_FAILED_REUSE);
    next = NULL;
  }
  if (!next) {
    next = new_parts(wh_active_lanes(), larger_of(size, current ? spare_of(2 * capacity_of(current)) : 0), 0);
    next->previous = current;
    if (current) current->next = next;
  }
  next->previous_top = stack.top;
  return stack_in(next, next->data);
}

WH_EXPORT WH_OUT_OF_LINE wh_stack wh_stack_retreat_(wh_stack stack, void *frame, size_t size) {
  if (has_emptied(stack)) stack = step_back((part *)stack.end);
  if ((uintptr_t)frame + size == (uintptr_t)stack.top) {
    stack.top = (char *)frame;
  } else {
    wh_record_fault(WH_FAULT_STACK_ORDER, (uintptr_t)frame, NULL);
  }
  return stack;
}

WH_EXPORT WH_OUT_OF_LINE void wh_stack_release_(wh_stack stack) {
  part *p = (part *)stack.end;
  if (p->next) p = p->next;
  WH_NO_UNROLL
  while (p) {
    part *previous = p->previous;
    wh_slot_drop(p->slot, WH_LABEL_END);
    p = previous;
  }
}
