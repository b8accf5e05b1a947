#include "safe/guards.h"

#include "safe/bytes.h"
#include "safe/counters.h"
#include "safe/safe.h"

/* ---- The user's limit ---- */

WH_INLINE uint64_t add_to_charge(uint64_t bytes) {
  return wh_add_in_turn(wh_active_lanes(), &wh_the_heap.checks->charged.value, bytes / WH_GRANULE, WH_GRANULE);
}

WH_PRIVATE WH_OUT_OF_LINE void refund(uint64_t bytes) {
  wh_add_in_turn(wh_active_lanes(), &wh_the_heap.checks->charged.value, bytes / WH_GRANULE, 0 - (uint64_t)WH_GRANULE);
}

/* Requests that fail add their bytes for a moment, so one that fails only by those tries again. */
WH_INLINE bool charge(uint64_t bytes, uint64_t credit) {
  enum { TRIES = 6 };
  uint64_t limit = wh_the_heap.limit_bytes + credit;
  WH_NO_UNROLL
  for (uint32_t tries = 0; tries < TRIES && bytes <= wh_the_heap.limit_bytes; tries++) {
    if (tries) wh_back_off(tries);
    if (tries && wh_load(&wh_the_heap.checks->charged.value) + bytes > limit) continue;
    if (add_to_charge(bytes) + bytes <= limit) return true;
    refund(bytes);
  }
  return false;
}

/* ---- Guards ---- */

WH_FUNCTION WH_OUT_OF_LINE void wh_guard_tail(void *block, uint64_t size) {
  uint64_t last = wh_body_bytes(size) - WH_GRANULE;
  char *at = (char *)block + last;
  wh_write_granule(at, wh_guarded_from(wh_read_granule(at), size - last));
  wh_write_granule(at + WH_GRANULE, wh_granule_of_bytes(WH_GUARD_BYTE));
  wh_fence(); /* as in wh_guarded_take */
}

/* Tallies the first byte from `from` on that is not `byte`, if it is before `end`. */
WH_PRIVATE WH_OUT_OF_LINE void find_damage(wh_kind kind, wh_who who, const char *block, const char *from,
                                           const char *end) {
  uint32_t byte = kind == WH_USE_AFTER_FREE ? WH_POISON_BYTE : WH_GUARD_BYTE;
  WH_NO_UNROLL
  while (from < end && *(const volatile unsigned char *)from == byte) from++;
  if (from < end) wh_tally_block(kind, who, block, from);
}

WH_INLINE bool is_damaged(wh_granule_data data, uint64_t guards_from) {
  wh_granule_data whole = wh_guarded_from(data, guards_from);
  return ((data.low ^ whole.low) | (data.high ^ whole.high)) != 0;
}

WH_INLINE void check_guards(const char *block, uint64_t size, wh_who who) {
  uint64_t last = wh_body_bytes(size) - WH_GRANULE;
  wh_granule_data before = wh_read_granule(block - WH_GRANULE);
  wh_granule_data after = wh_read_granule(block + last + WH_GRANULE);
  bool overflows = size - last < WH_GRANULE && is_damaged(wh_read_granule(block + last), size - last);
  bool underflows = is_damaged(before, 0);
  if (WH_RARELY(overflows || is_damaged(after, 0)))
    find_damage(WH_OVERFLOW, who, block, block + size, block + wh_body_bytes(size) + WH_GRANULE);
  if (WH_RARELY(underflows)) find_damage(WH_UNDERFLOW, who, block, block - WH_GRANULE, block);
}

/* ---- The quarantine. A ring's entry is the offset that the program was given, and above it the record's size. ---- */

WH_INLINE uint64_t poisoned_bytes(uint64_t size) { return wh_body_bytes(size) + (uint64_t)2 * WH_GRANULE; }

WH_INLINE void give_back(uint64_t offset, uint64_t front) {
  if (front > WH_GRANULE) wh_store(wh_record_at(offset - front), 0);
  wh_give(offset - front);
}

/* Lanes with an entry check that block's poison, and return it to the heap. */
WH_PRIVATE WH_OUT_OF_LINE void evict_block(uint64_t entry) {
  wh_fence(); /* acquires the poison, and the annex */
  uint64_t offset = wh_who_in(entry);
  uint64_t annex = wh_has_annex(entry) ? wh_load(wh_record_at(offset) + 1) : 0;
  uint64_t bytes = entry ? poisoned_bytes(wh_size_of(entry, annex)) : 0;
  char *block = wh_the_heap.blocks + offset;
  if (WH_RARELY(!wh_is_poison(block - WH_GRANULE, bytes)))
    find_damage(WH_USE_AFTER_FREE, 0, block, block - WH_GRANULE, block - WH_GRANULE + bytes);
  if (entry) give_back(offset, wh_front_of(entry, annex));
}

WH_INLINE void quarantine(uint64_t offset, uint64_t record, uint64_t size) {
  uint32_t ring = (wh_highest_bit(((uint32_t)wh_body_bytes(size) - 1) | 32) + 2 - WH_FIRST_RING_SHIFT) / 2;
  uint32_t length = wh_ring_length(wh_the_heap.ring_bytes, ring);
  wh_poison_bytes(wh_the_heap.blocks + offset - WH_GRANULE, poisoned_bytes(size));
  wh_lanes lanes = wh_match(wh_active_lanes(), ring);
  uint64_t place = wh_take_number(lanes, &wh_the_heap.checks->ring_ends[ring].value);
  wh_fence(); /* releases the poison and the annex to the lane that evicts the block */
  uint64_t oldest =
      wh_exchange(&wh_the_heap.rings[length + ((uint32_t)place & (length - 1))], record - wh_who_in(record) + offset);
  if (wh_any(lanes, oldest != 0)) evict_block(oldest);
}

WH_PRIVATE WH_OUT_OF_LINE void empty_quarantine(void) {
  wh_lanes lanes = wh_active_lanes();
  uint32_t slots = wh_ring_slots(wh_the_heap.ring_bytes);
  WH_NO_UNROLL
  for (uint32_t base = 0; base < slots; base += wh_count_lanes(lanes)) {
    uint64_t *slot = &wh_the_heap.rings[(base + wh_rank(lanes)) & (slots - 1)];
    uint64_t entry = wh_load(slot) ? wh_exchange(slot, 0) : 0;
    if (wh_any(lanes, entry != 0)) evict_block(entry);
  }
}

/* ---- Blocks ---- */

WH_FUNCTION WH_OUT_OF_LINE void *wh_guarded_take(uint64_t size, uint64_t alignment, uint64_t credit, wh_who who) {
  if (size > wh_the_heap.limit_bytes || !charge(wh_footprint(size, alignment), credit)) return nullptr;
  uint64_t total = alignment + wh_body_bytes(size) + WH_GRANULE;
  /* Padding that cannot fit a page would send the request on a search. */
  uint64_t outer =
      alignment > WH_GRANULE && alignment < WH_PAGE && total + alignment > WH_PAGE ? (uint64_t)WH_PAGE : alignment;
  char *start = (char *)wh_take(total, outer);
  if (WH_RARELY(!start)) {
    empty_quarantine();
    start = (char *)wh_take(total, outer);
  }
  if (WH_RARELY(!start)) {
    refund(wh_footprint(size, alignment));
    return nullptr;
  }
  char *block = start + alignment;
  if (alignment > WH_GRANULE) wh_store(wh_record_at(wh_offset_of(start)), WH_FRONT_MARK | alignment);
  wh_write_record(block, size, alignment, who);
  wh_lay_guarded(block, size < wh_the_heap.ring_bytes ? size : wh_the_heap.ring_bytes);
  if (WH_RARELY(size > wh_the_heap.ring_bytes)) wh_guard_tail(block, size);
  wh_fence(); /* whoever frees the block sees its guards, however it was handed the pointer */
  if (wh_the_heap.counting) wh_count_allocation(size, wh_needs_span(size, alignment));
  return block;
}

WH_INLINE void take_off_books(uint64_t size, uint64_t alignment) {
  refund(wh_footprint(size, alignment));
  if (wh_the_heap.counting) wh_count_free(size, wh_needs_span(size, alignment));
}

WH_FUNCTION WH_OUT_OF_LINE bool wh_guarded_give(void *block, wh_who who) {
  uint64_t offset = wh_offset_of(block);
  uint64_t *word = wh_record_at(offset);
  /* Only a held record has this bit, so no other word is harmed. */
  uint64_t record = wh_fetch_and(word, ~WH_HELD);
  if (!wh_is_held(record)) return false;
  wh_fence(); /* acquires the guards */
  if (WH_RARELY(wh_state_of(record) == WH_KEPT)) wh_store(word, wh_with_state(record, WH_FREED));
  uint64_t annex = wh_has_annex(record) ? wh_load(word + 1) : 0;
  uint64_t size = wh_size_of(record, annex);
  check_guards((const char *)block, size, who);
  wh_store(word + 1, annex | (uint64_t)wh_site_of(who) << WH_FREE_SITE_SHIFT);
  take_off_books(size, wh_front_of(record, annex));
  if (wh_the_heap.counters) wh_profile_free(wh_handle_in(record), size);
  if (size <= wh_the_heap.ring_bytes) {
    quarantine(offset, record, size);
  } else {
    give_back(offset, wh_front_of(record, annex));
  }
  return true;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_guarded_resize(void *block, uint64_t size, wh_who who) {
  uint64_t *word = wh_record_at(wh_offset_of(block));
  wh_fence(); /* acquires the guards */
  uint64_t record = wh_load(word);
  uint64_t annex = wh_load(word + 1);
  uint64_t front = wh_front_of(record, annex);
  check_guards((const char *)block, wh_size_of(record, annex), who);
  add_to_charge(wh_footprint(size, front));
  if (wh_the_heap.counting) wh_count_allocation(size, wh_needs_span(size, front));
  take_off_books(wh_size_of(record, annex), front);
  wh_write_record(block, size, front, who);
  wh_write_granule((char *)block - WH_GRANULE, wh_granule_of_bytes(WH_GUARD_BYTE));
  wh_guard_tail(block, size);
}
