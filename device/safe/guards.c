#include "safe/guards.h"

#include "safe/bytes.h"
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

WH_INLINE wh_granule_data granule_of_bytes(uint32_t byte) {
  wh_granule_data data = {wh_repeated(byte), wh_repeated(byte)};
  return data;
}

/* The bits of a word at `at` that lie at or past `size`. */
WH_INLINE uint64_t bits_past(uint64_t at, uint64_t size) {
  return size <= at ? UINT64_MAX : size - at >= 8 ? 0 : UINT64_MAX << 8 * (uint32_t)(size - at);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_guard_tail(void *block, uint64_t size) {
  char *bytes = (char *)block;
  uint64_t last = wh_body_bytes(size) - WH_GRANULE;
  if (size != last + WH_GRANULE) {
    wh_granule_data data = wh_read_granule(bytes + last);
    data.low ^= (data.low ^ wh_repeated(WH_GUARD_BYTE)) & bits_past(last, size);
    data.high ^= (data.high ^ wh_repeated(WH_GUARD_BYTE)) & bits_past(last + 8, size);
    wh_write_granule(bytes + last, data);
  }
  wh_write_granule(bytes + last + WH_GRANULE, granule_of_bytes(WH_GUARD_BYTE));
  wh_fence(); /* whoever frees the block sees its guards, however it was handed the pointer */
}

/* Tallies the first byte from `from` on that is not `byte`, if it is before `end`. */
WH_PRIVATE WH_OUT_OF_LINE void find_damage(wh_kind kind, wh_who who, const char *block, const char *from, const char *end) {
  uint32_t byte = kind == WH_USE_AFTER_FREE ? WH_POISON_BYTE : WH_GUARD_BYTE;
  WH_NO_UNROLL
  while (from < end && *(const volatile unsigned char *)from == byte) from++;
  if (from < end) wh_tally_block(kind, who, block, from);
}

WH_INLINE bool differs(wh_granule_data data, uint64_t at, uint64_t size) {
  uint64_t guard = wh_repeated(WH_GUARD_BYTE);
  return (((data.low ^ guard) & bits_past(at, size)) | ((data.high ^ guard) & bits_past(at + 8, size))) != 0;
}

WH_INLINE void check_guards(const char *block, uint64_t size, wh_who who) {
  uint64_t end = wh_body_bytes(size);
  wh_granule_data before = wh_read_granule(block - WH_GRANULE);
  wh_granule_data last = wh_read_granule(block + end - WH_GRANULE);
  wh_granule_data after = wh_read_granule(block + end);
  bool underflows = differs(before, 0, 0);
  if (WH_RARELY(differs(last, end - WH_GRANULE, size) || differs(after, 0, 0)))
    find_damage(WH_OVERFLOW, who, block, block + size, block + end + WH_GRANULE);
  if (WH_RARELY(underflows)) find_damage(WH_UNDERFLOW, who, block, block - WH_GRANULE, block);
}

/* ---- The quarantine. A ring holds the offsets that the program was given. ---- */

WH_INLINE uint64_t poisoned_bytes(uint64_t size) { return wh_body_bytes(size) + (uint64_t)2 * WH_GRANULE; }

/* Lanes with an offset check that block's poison, and return it to the heap. */
WH_PRIVATE WH_OUT_OF_LINE void evict_block(uint64_t offset) {
  wh_fence(); /* acquires the poison, and the annex */
  uint64_t annex = offset ? wh_load(wh_record_at(offset) + 1) : 0;
  uint64_t bytes = offset ? poisoned_bytes(annex % ((uint64_t)1 << WH_FRONT_SHIFT)) : 0;
  const char *block = wh_the_heap.blocks + offset;
  if (WH_RARELY(!wh_has_only(block - WH_GRANULE, WH_POISON_BYTE, bytes)))
    find_damage(WH_USE_AFTER_FREE, 0, block, block - WH_GRANULE, block - WH_GRANULE + bytes);
  if (offset) wh_give(offset - wh_front_of(annex));
}

WH_INLINE void quarantine(uint64_t offset, uint64_t size) {
  uint32_t ring = (wh_highest_bit(((uint32_t)wh_body_bytes(size) - 1) | 32) + 2 - WH_FIRST_RING_SHIFT) / 2;
  uint32_t length = wh_ring_length(wh_the_heap.ring_bytes, ring);
  wh_set_bytes(wh_the_heap.blocks + offset - WH_GRANULE, WH_POISON_BYTE, poisoned_bytes(size));
  wh_lanes lanes = wh_match(wh_active_lanes(), ring);
  uint64_t place = wh_take_number(lanes, &wh_the_heap.checks->ring_ends[ring].value);
  wh_fence(); /* releases the poison and the annex to the lane that evicts the block */
  uint64_t oldest = wh_exchange(&wh_the_heap.rings[length + ((uint32_t)place & (length - 1))], offset);
  if (wh_any(lanes, oldest != 0)) evict_block(oldest);
}

WH_PRIVATE WH_OUT_OF_LINE void empty_quarantine(void) {
  wh_lanes lanes = wh_active_lanes();
  uint32_t slots = wh_ring_slots(wh_the_heap.ring_bytes);
  WH_NO_UNROLL
  for (uint32_t base = 0; base < slots; base += wh_count_lanes(lanes)) {
    uint64_t *slot = &wh_the_heap.rings[(base + wh_rank(lanes)) & (slots - 1)];
    uint64_t offset = wh_load(slot) ? wh_exchange(slot, 0) : 0;
    if (wh_any(lanes, offset != 0)) evict_block(offset);
  }
}

/* ---- Blocks ---- */

WH_INLINE uint32_t log2_of(uint64_t power) {
  return wh_high_half(power) ? 32 + wh_highest_bit(wh_high_half(power)) : wh_highest_bit((uint32_t)power);
}

WH_FUNCTION WH_OUT_OF_LINE void *wh_guarded_take(uint64_t size, uint64_t alignment, uint64_t credit, wh_who who) {
  if (size > wh_the_heap.limit_bytes || !charge(wh_footprint(size, alignment), credit)) return NULL;
  uint64_t total = alignment + wh_body_bytes(size) + WH_GRANULE;
  /* Padding that cannot fit a page would send the request on a search. */
  uint64_t outer = alignment > WH_GRANULE && alignment < WH_PAGE && total + alignment > WH_PAGE ? (uint64_t)WH_PAGE : alignment;
  char *start = (char *)wh_take(total, outer);
  if (WH_RARELY(!start)) {
    empty_quarantine();
    start = (char *)wh_take(total, outer);
  }
  if (WH_RARELY(!start)) {
    refund(wh_footprint(size, alignment));
    return NULL;
  }
  char *block = start + alignment;
  uint64_t front = (uint64_t)log2_of(alignment) << WH_FRONT_SHIFT;
  wh_store(wh_record_at(wh_offset_of(start)), front);
  wh_store(wh_record_at(wh_offset_of(block)), wh_make_record(size, who));
  wh_store(wh_record_at(wh_offset_of(block)) + 1, front | size);
  wh_write_granule(block - WH_GRANULE, granule_of_bytes(WH_GUARD_BYTE));
  wh_set_bytes(block, WH_FRESH_BYTE, size < wh_the_heap.ring_bytes ? size : wh_the_heap.ring_bytes);
  wh_guard_tail(block, size);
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
  wh_fence(); /* acquires the guards */
  uint64_t record = wh_load(word);
  uint64_t annex = wh_load(word + 1);
  if (!wh_is_held(record) || wh_compare_swap(word, record, wh_with_state(record, WH_FREED)) != record) return false;
  uint64_t size = wh_size_of(record, annex);
  check_guards((const char *)block, size, who);
  wh_store(word + 1, annex | (uint64_t)wh_site_of(who) << WH_FREE_SITE_SHIFT);
  take_off_books(size, wh_front_of(annex));
  if (size <= wh_the_heap.ring_bytes) {
    quarantine(offset, size);
  } else {
    wh_give(offset - wh_front_of(annex));
  }
  return true;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_guarded_resize(void *block, uint64_t size, wh_who who) {
  uint64_t *word = wh_record_at(wh_offset_of(block));
  wh_fence(); /* acquires the guards */
  uint64_t annex = wh_load(word + 1);
  uint64_t old_size = wh_size_of(wh_load(word), annex);
  check_guards((const char *)block, old_size, who);
  add_to_charge(wh_footprint(size, wh_front_of(annex)));
  if (wh_the_heap.counting) wh_count_allocation(size, wh_needs_span(size, wh_front_of(annex)));
  take_off_books(old_size, wh_front_of(annex));
  wh_store(word + 1, annex - old_size + size);
  wh_write_granule((char *)block - WH_GRANULE, granule_of_bytes(WH_GUARD_BYTE));
  wh_guard_tail(block, size);
}
