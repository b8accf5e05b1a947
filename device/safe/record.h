/* The out-of-line half of the wrappers: faults, findings, the trace and running totals. */
#ifndef WH_SAFE_RECORD_H
#define WH_SAFE_RECORD_H

#include <warpheap/warpheap.h>

#include "heap/heap.h"
#include "safe/log.h"

/* Where a call comes from. `place` is static text, "CALL@FILE:LINE", in which CALL stands in for a missing label and
 * either half may be empty; or on the emulator a return address, with WH_ADDRESS_BIT set. */
typedef struct wh_caller {
  const char *label, *place;
} wh_caller;

/* The place of the library's own calls, whose NULL no program can handle. */
#undef WH_PLACE_
#define WH_PLACE_(call) call "@!"

WH_INLINE wh_caller wh_called(const char *label, const char *place) {
  wh_caller caller = {label, place};
  return caller;
}

WH_INLINE bool wh_is_address(const char *place) { return ((uintptr_t)place & WH_ADDRESS_BIT) != 0; }

WH_INLINE const char *wh_file_in(const char *place) {
  WH_NO_UNROLL
  while (*place != '@') place++;
  return place + 1;
}

/* The text of a label, and the character that ends it. */
WH_INLINE const char *wh_label_of(wh_caller caller) {
  return caller.label ? caller.label : caller.place && !wh_is_address(caller.place) ? caller.place : "";
}
WH_INLINE char wh_label_end(wh_caller caller) { return caller.label ? '\0' : '@'; }

WH_INLINE void wh_copy_label(volatile char *to, wh_caller caller) {
  const char *label = wh_label_of(caller);
  WH_NO_UNROLL
  for (uint32_t n = 0; n < WH_LABEL_BYTES - 1 && label[n] && label[n] != wh_label_end(caller); n++) to[n] = label[n];
}

/* Collective. Any caller may be about to trap, or to crash on its NULL, which ends all warps. So none returns until the
 * first record has reached the host. The wait is bounded, since its writer may have been suspended. */
WH_INLINE void wh_await_record(wh_lanes lanes, const uint64_t *word, uint64_t written) {
  enum { LONGEST_WAIT = 4096 };
  WH_NO_UNROLL
  for (uint32_t waits = 0; waits < LONGEST_WAIT && !(wh_load_together(lanes, word) & written); waits++)
    wh_back_off(waits / 2);
}

WH_INLINE uint64_t *wh_record_at(uint64_t offset) { return &wh_the_heap.shadow[offset / WH_GRANULE]; }

WH_INLINE void wh_write_record(const void *block, uint64_t size, uint64_t front, wh_who who) {
  uint64_t *word = wh_record_at(wh_offset_of(block));
  wh_store(word, wh_make_record(size, front, who));
  if (!wh_needs_annex(size, front)) return;
  uint64_t log2 = wh_high_half(front) ? 32 + wh_highest_bit(wh_high_half(front)) : wh_highest_bit((uint32_t)front);
  wh_store(word + 1, log2 << WH_FRONT_SHIFT | size);
}

/* ---- Any lanes. ---- */

WH_FUNCTION void wh_record_fault(wh_fault_kind kind, uint64_t value, wh_caller caller);
WH_FUNCTION void wh_record_refusal(uint64_t size, wh_caller caller);
WH_FUNCTION void wh_record_bad_pop(const void *frame, uint64_t size);

/* No live block starts at `block`: records why. */
WH_FUNCTION void wh_record_bad_free(const void *block, wh_caller caller);

WH_FUNCTION void wh_count_allocation(uint64_t size, bool is_span);
WH_FUNCTION void wh_count_free(uint64_t size, bool is_span);

/* ---- Any lanes, where the heap has `checks`. ---- */

WH_FUNCTION wh_who wh_identify(wh_caller caller);

/* A finding about `address`, in the block that the program was given at `block`; or in none, if that is NULL. */
WH_FUNCTION void wh_tally_block(wh_kind kind, wh_who called, const void *block, const void *address);
WH_FUNCTION void wh_tally_call(wh_kind kind, wh_who called, const void *address, uint64_t size);

WH_FUNCTION void wh_trace(wh_event_kind kind, wh_who who, const void *address, uint64_t size);

#endif
