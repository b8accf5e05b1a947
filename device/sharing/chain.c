/* Slot chains: where a warp keeps its lanes' stacks.
 *
 * A slot is one heap block. The warp master, the lowest active lane, allocates it for all the lanes that overflow
 * together, and each of them gets a part of it. Parts are linked per lane, since lanes diverge and each pops in its own
 * order. A slot goes back to the heap with its last part.
 *
 * Most stacks never outgrow their first part, and writing and reading its header would double their cost. So where the
 * lanes' first parts are alike they stay plain, with no header, until then: wh_stack.plain is the part's rank + 1. */
#include <warpheap/stack.h>

#include "safe/counters.h"

typedef struct slot {
  alignas(WH_GRANULE) uint64_t holders;
} slot;

/* Lies just past a lane's data, where its stack's `end` points. Lengths are in granules, to keep it to two loads. */
typedef struct part {
  alignas(WH_GRANULE) char *previous_top; /* the stack pointer that the previous part was left with, or NULL */
  struct part *next;
  uint32_t previous_room; /* from previous_top to that part */
  uint32_t capacity;
  uint32_t place;  /* from the slot's start to here */
  uint16_t wanted; /* how much the parts after this one last had to hold */
  uint8_t sharers; /* parts in the slot, or zero if that is not known */
  uint8_t earlier; /* in a profile, the parts before this one, up to UINT8_MAX */
} part;

enum {
  /* A warp's first slot then fits half a page. */
  MOST_FIRST_SPARE = 208,
  /* Later parts grow, and take in those that were trimmed, up to this. Beyond it they only fit their first frame. */
  MOST_SPARE = 64 << 10,
  GROWTH = 4,
  LOW_BITS = 12,
};
constexpr size_t LARGEST_PART = ((size_t)1 << 33) - WH_GRANULE;
constexpr size_t LARGEST_SLOT = (size_t)UINT32_MAX * WH_GRANULE;

/* Lanes' headers lie far apart, so each access costs a cache line per lane. These make two of them, not one a field. */
typedef union part_halves {
  part whole;
  wh_granule_data halves[2];
} part_halves;

WH_INLINE part read_part(const part *p) {
  part_halves copy;
  copy.halves[0] = wh_read_granule(p);
  copy.halves[1] = wh_read_granule((const char *)p + WH_GRANULE);
  return copy.whole;
}

WH_INLINE void write_part(part *p, part header) {
  part_halves copy = {header};
  wh_write_granule(p, copy.halves[0]);
  wh_write_granule((char *)p + WH_GRANULE, copy.halves[1]);
}

WH_INLINE size_t bytes_of(uint32_t granules) { return (size_t)granules * WH_GRANULE; }
WH_INLINE part *previous_of(const part *p) { return (part *)(p->previous_top + bytes_of(p->previous_room)); }
WH_INLINE size_t larger_of(size_t a, size_t b) { return a > b ? a : b; }
WH_INLINE size_t spare_of(size_t bytes) { return bytes < MOST_SPARE ? bytes : (size_t)MOST_SPARE; }
WH_INLINE bool is_master(wh_lanes lanes) { return !(lanes & wh_lanes_below()); }

/* So that the quarter of a million threads that a large GPU holds take a quarter of the heap at most. */
WH_INLINE size_t first_spare(void) {
  return bytes_of(wh_lesser(wh_the_heap.page_count >> (24 - WH_PAGE_SHIFT), MOST_FIRST_SPARE / WH_GRANULE));
}

/* Collective. wh_sum_below for sizes up to LARGEST_PART and its header. */
WH_INLINE size_t bytes_below(wh_lanes lanes, size_t bytes) {
  uint32_t granules = (uint32_t)(bytes / WH_GRANULE);
  if (!wh_any(lanes, granules != wh_from_leader(lanes, granules))) return wh_rank(lanes) * bytes;
  size_t below = wh_sum_below(lanes, granules % (1 << LOW_BITS));
  if (wh_any(lanes, granules >> LOW_BITS != 0)) below += (size_t)wh_sum_below(lanes, granules >> LOW_BITS) << LOW_BITS;
  return below * WH_GRANULE;
}

/* Collective. The master allocates a slot of `bytes`, as the last lane has them. */
WH_INLINE char *new_slot(wh_lanes lanes, size_t bytes) {
  bytes = wh_from_leader64(lanes, bytes);
  slot *fresh = nullptr;
  if (is_master(lanes) && bytes <= LARGEST_SLOT) {
    fresh = (slot *)SafeMalloc(bytes, "Warp master slot allocation");
    if (fresh) fresh->holders = wh_count_lanes(lanes);
  }
  wh_sync(lanes);
  return (char *)wh_shuffle_pointer(lanes, fresh, wh_first_lane(lanes));
}

/* From the start of its slot to the end of a plain part. */
WH_INLINE size_t plain_place(uint32_t plain) {
  return sizeof(slot) + plain * (first_spare() + sizeof(part)) - sizeof(part);
}

WH_INLINE part header_for(wh_stack previous, size_t capacity, size_t place, uint32_t sharers, uint8_t earlier) {
  part header = {previous.top,
                 nullptr,
                 (uint32_t)(((uintptr_t)previous.end - (uintptr_t)previous.top) / WH_GRANULE),
                 (uint32_t)(capacity / WH_GRANULE),
                 (uint32_t)(place / WH_GRANULE),
                 0,
                 (uint8_t)sharers,
                 earlier};
  return header;
}

/* Collective. Gives each lane a part of `capacity` bytes that follows `stack`, or gives all of them NULL. */
WH_INLINE part *new_parts(wh_lanes lanes, wh_stack stack, size_t capacity) {
  if (wh_any(lanes, capacity > LARGEST_PART)) return nullptr;
  size_t place = sizeof(slot) + bytes_below(lanes, capacity + sizeof(part)) + capacity;
  char *memory = new_slot(lanes, place + sizeof(part));
  if (!memory) return nullptr;
  write_part((part *)(memory + place), header_for(stack, capacity, place, wh_count_lanes(lanes), 0));
  return (part *)(memory + place);
}

/* Any lanes, each giving up a part. */
WH_PRIVATE WH_OUT_OF_LINE void drop(slot *holder, uint32_t sharers, const char *label) {
  wh_lanes lanes = wh_active_lanes();
  lanes = wh_match64(lanes, (uintptr_t)holder);
  wh_sync(lanes);
  if (!is_master(lanes)) return;
  /* Holders that leave early release their accesses here; SafeFree's fence acquires them for the last. */
  uint64_t leaving = wh_count_lanes(lanes);
  if (leaving != sharers && leaving != wh_load(&holder->holders)) {
    wh_fence();
    if (wh_fetch_add(&holder->holders, 0 - leaving) != leaving) return;
  }
  SafeFree(holder, label);
}

/* Returns the part's header. */
WH_INLINE part drop_part(part *p, const char *label) {
  part header = read_part(p);
  drop((slot *)((char *)p - bytes_of(header.place)), header.sharers, label);
  return header;
}

/* `current` is the header of the stack's part. */
WH_INLINE bool can_step_back(wh_stack stack, const part *current) {
  return current->previous_top && stack.top + bytes_of(current->capacity) == stack.end;
}

/* Leaves an empty part for the one before it. The empty part is kept, so that going back and forth over the boundary
 * costs no heap call; what came after it is not. */
WH_INLINE wh_stack step_back(wh_stack stack, const part *current) {
  wh_stack previous = {current->previous_top, (char *)previous_of(current), 0};
  if (current->next) {
    ((part *)stack.end)->next = nullptr;
    uint32_t beyond = drop_part(current->next, "Old slot not required").capacity;
    size_t held = bytes_of(current->capacity) + bytes_of(wh_greater(beyond, current->wanted));
    ((part *)previous.end)->wanted = (uint16_t)(spare_of(held) / WH_GRANULE);
  }
  return previous;
}

WH_INLINE wh_stack empty_part(part *p, size_t capacity, uint32_t plain) {
  wh_stack stack = {(char *)p - capacity, (char *)p, plain};
  return stack;
}

WH_INLINE void count_depth(part *fresh, const part *previous) {
  if (previous) fresh->earlier = (uint8_t)wh_lesser(previous->earlier + 1U, UINT8_MAX);
  wh_profile_chain(fresh->earlier + 1U);
}

/* Any lanes. Takes `spare` bytes if it can and that is more than `size`. Ends the kernel if even `size` fails. */
WH_PRIVATE WH_OUT_OF_LINE wh_stack append(wh_stack stack, size_t size, size_t spare) {
  wh_lanes lanes = wh_active_lanes();
  WH_NO_UNROLL
  for (;; spare = 0) {
    part *next = new_parts(lanes, stack, larger_of(size, spare));
    if (next && stack.end) ((part *)stack.end)->next = next;
    if (next && wh_the_heap.counters) count_depth(next, (part *)stack.end);
    if (next) return empty_part(next, larger_of(size, spare), 0);
    if (wh_any(lanes, spare > size)) continue;
    wh_record_fault(WH_FAULT_STACK_EXHAUSTED, size, wh_called(nullptr, nullptr));
    wh_trap();
  }
}

/* Any lanes, whose stacks have no part yet. */
WH_INLINE wh_stack start(wh_stack stack, size_t size) {
  wh_lanes lanes = wh_active_lanes();
  if (wh_any(lanes, size > first_spare())) return append(stack, size, first_spare());
  uint32_t plain = wh_rank(lanes) + 1;
  char *memory = new_slot(lanes, plain_place(plain) + sizeof(part));
  if (WH_RARELY(wh_the_heap.counters)) wh_profile_chain(1);
  return memory ? empty_part((part *)(memory + plain_place(plain)), first_spare(), plain) : append(stack, size, 0);
}

WH_PRIVATE WH_OUT_OF_LINE wh_stack step_forward(wh_stack stack, size_t size) {
  const wh_stack none = {nullptr, nullptr, 0};
  part current =
      stack.plain ? header_for(none, first_spare(), plain_place(stack.plain), 0, 0) : read_part((part *)stack.end);
  if (stack.plain) write_part((part *)stack.end, current);
  if (can_step_back(stack, &current)) {
    stack = step_back(stack, &current);
    if (wh_stack_has_room_(&stack, size)) return stack;
    current = read_part((part *)stack.end);
  }
  if (current.next) {
    part next = read_part(current.next);
    if (bytes_of(next.capacity) >= larger_of(size, bytes_of(current.wanted))) {
      if (next.previous_top != stack.top)
        write_part(current.next,
                   header_for(stack, bytes_of(next.capacity), bytes_of(next.place), next.sharers, next.earlier));
      return empty_part(current.next, bytes_of(next.capacity), 0);
    }
    drop_part(current.next, "Failed reuse");
  }
  return append(stack, size, larger_of(bytes_of(current.wanted), spare_of(GROWTH * bytes_of(current.capacity))));
}

WH_EXPORT WH_OUT_OF_LINE wh_stack wh_stack_grow_(wh_stack stack, size_t size) {
  return stack.end ? step_forward(stack, size) : start(stack, size);
}

WH_EXPORT WH_OUT_OF_LINE wh_stack wh_stack_retreat_(wh_stack stack, void *frame, size_t size) {
  if (stack.end && !stack.plain) {
    part current = read_part((part *)stack.end);
    if (can_step_back(stack, &current)) stack = step_back(stack, &current);
  }
  if ((uintptr_t)frame + size == (uintptr_t)stack.top) {
    stack.top = (char *)frame;
  } else {
    wh_record_bad_pop(frame, size);
  }
  return stack;
}

WH_EXPORT WH_OUT_OF_LINE void wh_stack_release_(wh_stack stack) {
  const char *label = "Sharing environment end";
  if (stack.plain) {
    drop((slot *)(stack.end - plain_place(stack.plain)), 0, label);
    return;
  }
  part *p = (part *)stack.end;
  if (p->next) p = p->next;
  WH_NO_UNROLL
  while (p) {
    part header = drop_part(p, label);
    p = header.previous_top ? previous_of(&header) : nullptr;
  }
}
