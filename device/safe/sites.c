/* Numbers sites and findings, in tables that only grow, and copies each new one to the log. */
#include "safe/record.h"

enum { MOST_PROBES = 64, NEW_KEY = 1 << 16, LOGGED_STEP = 4096 };

/* Slot zero is not used. */
WH_INLINE uint32_t home_slot(uint64_t key, uint32_t slots) {
  return wh_greater(((uint32_t)key * 0x9e3779b1U + wh_high_half(key) * 0x85ebca77U) / (UINT32_MAX / slots + 1), 1);
}

WH_INLINE uint32_t next_slot(uint32_t slot, uint32_t slots) { return slot + 1 < slots ? slot + 1 : 1; }

/* One lane. The slot of a key, with NEW_KEY if this call put it there; or zero if there is no room. A whole kernel
 * meets a new key at once, so a few warps go straight to the swap, and the rest then find it with a load. */
WH_INLINE uint32_t intern(uint64_t *keys, uint32_t slots, uint32_t slot, uint64_t key) {
  WH_NO_UNROLL
  for (uint32_t probes = 0; probes < MOST_PROBES; probes++, slot = next_slot(slot, slots)) {
    uint64_t found = wh_spread() % 16 ? wh_load(&keys[slot]) : 0;
    if (!found) found = wh_compare_swap(&keys[slot], 0, key);
    if (!found) return slot | NEW_KEY;
    if (found == key) return slot;
  }
  return 0;
}

/* "FILE:LINE", or nothing. */
WH_INLINE const char *line_of(const char *place) {
  place = wh_is_address(place) ? wh_line_at((uintptr_t)place ^ WH_ADDRESS_BIT) : wh_file_in(place);
  return place + (*place == '!');
}

/* A path that is too long keeps its end. */
WH_INLINE void copy_place(volatile char *to, const char *place) {
  uint32_t length = 0;
  while (place[length]) length++;
  place += length - wh_lesser(length, WH_PLACE_BYTES - 1);
  WH_NO_UNROLL
  while (*place) *to++ = *place++;
}

WH_INLINE void note_change(void) {
  wh_fence_host();
  *(volatile uint64_t *)&wh_the_heap.log->changed = 1;
}

/* By the text, since an inline function's place has many addresses. Without a line, the kernel is all there is. */
WH_INLINE uint64_t account_key_of(wh_caller caller) {
  const char *line = line_of(caller.place);
  uint64_t hash = wh_label_hash(wh_label_of(caller), wh_label_end(caller)) + (*line ? 0 : wh_kernel_tag());
  WH_NO_UNROLL
  for (; *line; line++) hash = wh_hash_on(hash, *line);
  return hash * 0x9e3779b97f4a7c15U | 1;
}

WH_INLINE void log_site(uint32_t slot, uint64_t key, uint64_t account_key, wh_caller caller) {
  volatile wh_site_text *site = &wh_the_heap.log->sites[slot];
  site->account_key = account_key;
  site->kernel = wh_kernel_tag();
  wh_copy_label(site->label, caller);
  copy_place(site->place, line_of(caller.place));
  site->key = key;
  if (wh_the_heap.log_is_copied) note_change();
}

/* One lane. A site that finds the table full is site zero, with nothing in its key. */
WH_INLINE wh_handle number_site(uint64_t key, wh_caller caller) {
  wh_checks *checks = wh_the_heap.checks;
  uint32_t slot = home_slot(key, WH_SITES);
  uint64_t account_key = 0;
  if (wh_the_heap.counters && wh_variant_of((uint32_t)key) <= WH_LAST_UNIT) {
    account_key = account_key_of(caller);
    key |= intern(checks->account_keys, WH_SITES, home_slot(account_key, WH_SITES), account_key) % NEW_KEY;
  }
  slot = intern(checks->site_keys, WH_SITES, slot, key);
  if (slot & NEW_KEY) log_site(slot % NEW_KEY, key, account_key, caller);
  return slot ? wh_make_handle(slot % NEW_KEY, key) : 0;
}

WH_FUNCTION WH_OUT_OF_LINE wh_handle wh_find_site(uint64_t key, wh_caller caller) {
  /* A label may be built at run time. Then its text counts, and not its address. */
  if (caller.label && !wh_is_address(caller.place) && *caller.place != '=')
    key = wh_site_key(caller.place, wh_label_hash(caller.label, '\0'), wh_variant_of((uint32_t)key));
  uint64_t cached = wh_load(wh_cache_for(key));
  if (!((cached ^ key) >> WH_HANDLE_BITS)) return (uint32_t)cached % (1U << WH_HANDLE_BITS);
  wh_lanes lanes = wh_match64(wh_active_lanes(), key);
  wh_handle site = wh_leads(lanes) ? number_site(key, caller) : 0;
  if (wh_leads(lanes)) wh_store(wh_cache_for(key), key >> WH_HANDLE_BITS << WH_HANDLE_BITS | site);
  return wh_from_leader(lanes, site);
}

WH_FUNCTION WH_OUT_OF_LINE wh_handle wh_identify(wh_caller caller, uint32_t variant) {
  uint64_t key = wh_site_key(caller.place, (uintptr_t)caller.label, variant);
  return wh_handle_from(wh_load_cached(wh_cache_for(key)), key, caller);
}

/* Without `block`, `size` is the call's own. */
WH_PRIVATE WH_OUT_OF_LINE void tally(wh_kind kind, wh_who called, const char *block, const char *address,
                                     uint64_t size) {
  uint64_t record = block ? wh_load(wh_record_at(wh_offset_of(block))) : 0;
  uint64_t annex = block ? wh_load(wh_record_at(wh_offset_of(block)) + 1) : 0;
  if (block) size = wh_size_of(record, annex);
  uint32_t free_site =
      wh_the_heap.level == WH_FULL && kind != WH_OVERFLOW && kind != WH_UNDERFLOW && wh_state_of(record) == WH_FREED
          ? wh_free_site_of(annex)
          : 0;
  uint64_t key = wh_tally_key(kind, record, called ? called : free_site);
  wh_lanes lanes = wh_match(wh_active_lanes(), (uint32_t)key);
  bool alike = !wh_any(lanes, size != wh_from_leader64(lanes, size));
  uint32_t slot = home_slot(key, WH_TALLIES);
  if (wh_leads(lanes) && wh_load_cached(&wh_the_heap.checks->tally_keys[slot]) != key)
    slot = intern(wh_the_heap.checks->tally_keys, WH_TALLIES, slot, key);
  bool is_new = (slot & NEW_KEY) != 0;
  slot = wh_from_leader(lanes, slot) % NEW_KEY;
  wh_sums *sums = &wh_the_heap.checks->sums[slot];
  volatile wh_tally *logged = &wh_the_heap.log->tallies[slot];
  uint32_t count = wh_count_lanes(lanes);
  if (!alike && !wh_leads(lanes)) wh_fetch_add(&sums->bytes, size);
  wh_sync(lanes);
  if (wh_leads(lanes) && !slot) {
    *(volatile uint64_t *)&wh_the_heap.log->dropped[kind] =
        wh_fetch_add(&wh_the_heap.checks->dropped[kind], count) + count;
    note_change();
  } else if (wh_leads(lanes)) {
    uint64_t bytes = alike ? size * count : size;
    uint64_t before = wh_fetch_add(&sums->blocks, count);
    bytes += wh_fetch_add(&sums->bytes, bytes);
    /* These stores race, are slow, and matter only after a fault. Otherwise the host reads the sums themselves. */
    if (before < LOGGED_STEP || (before ^ (before + count)) >= LOGGED_STEP) {
      logged->blocks = before + count;
      logged->bytes = bytes;
      if (wh_the_heap.log_is_copied) note_change();
    }
  }
  if (is_new) {
    logged->allocated = wh_who_in(record);
    logged->called = called;
    logged->earlier_free = free_site;
    logged->address = (uintptr_t)(block ? block : address);
    logged->size = size;
    logged->offset = block ? address - block : 0;
    wh_fence_host();
    logged->key = key;
    note_change();
    wh_fence_host();
    wh_store(&wh_the_heap.checks->logged[slot], 1);
  }
  if (slot && wh_any(lanes, !wh_load_cached(&wh_the_heap.checks->logged[slot])))
    wh_await_record(lanes, &wh_the_heap.checks->logged[slot], 1);
}

WH_FUNCTION void wh_tally_block(wh_kind kind, wh_who called, const void *block, const void *address) {
  tally(kind, called, (const char *)block, (const char *)address, 0);
}

WH_FUNCTION void wh_tally_call(wh_kind kind, wh_who called, const void *address, uint64_t size) {
  tally(kind, called, nullptr, (const char *)address, size);
}

WH_FUNCTION WH_OUT_OF_LINE void wh_trace(wh_event_kind kind, wh_who who, const void *address, uint64_t size) {
  wh_lanes lanes = wh_active_lanes();
  uint64_t number = wh_take_number(lanes, &wh_the_heap.checks->events.value);
  volatile wh_event *event = &wh_the_heap.log->trace[number % WH_TRACE_EVENTS];
  event->address = (uintptr_t)address;
  event->size = size;
  event->who_and_kind = (uint64_t)kind << WH_WHO_BITS | who;
  wh_sync(lanes);
  wh_fence_host();
  event->number = number + 1;
}
