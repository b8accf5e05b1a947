#include "heap/owners.h"

#include "heap/room.h"

/* Atomics in flight at once, so that a span of a few groups takes one round trip. */
enum { BATCH = 5 };

/* The bits of a group that lie in [first, end). */
WH_INLINE uint32_t bits_within(uint32_t group, uint32_t first, uint32_t end) {
  uint32_t base = group * WH_GROUP_PAGES;
  if (base >= end) return 0;
  uint32_t from_first = first > base ? ~0U << (first - base) : ~0U;
  return end - base < WH_GROUP_PAGES ? from_first & ~(~0U << (end - base)) : from_first;
}

/* Returns the freed pages that a search waits for. */
WH_INLINE uint32_t release_bits(uint32_t group, uint32_t bits) {
  return bits ? (uint32_t)wh_fetch_and(wh_owners_of(group), ~((uint64_t)bits << 32)) & bits : 0;
}

WH_FUNCTION WH_OUT_OF_LINE void wh_release_pages(uint32_t first, uint32_t count) {
  uint32_t end = first + count;
  uint32_t awaited = 0;
  WH_NO_UNROLL
  for (uint32_t group = first >> WH_GROUP_SHIFT; group * WH_GROUP_PAGES < end; group += BATCH) {
    WH_UNROLL
    for (uint32_t n = 0; n < BATCH; n++) awaited |= release_bits(group + n, bits_within(group + n, first, end));
  }
  if (awaited) wh_room_grew(first, end - 1);
}

/* The span's bits are set, so no page can be adopted anew. Fails if one still holds small blocks or a visitor. */
WH_PRIVATE WH_OUT_OF_LINE bool evict(uint32_t first, uint32_t end) {
  bool evicted = true;
  WH_NO_UNROLL
  for (uint32_t group = first >> WH_GROUP_SHIFT; evicted && group * WH_GROUP_PAGES < end; group++) {
    uint32_t tenants = (uint32_t)wh_load(wh_owners_of(group)) & bits_within(group, first, end);
    uint32_t used = 0;
    WH_NO_UNROLL
    for (uint32_t batch = 0; batch < WH_GROUP_PAGES && tenants >> batch; batch += 8) {
      WH_UNROLL
      for (uint32_t n = batch; n < batch + 8; n++) {
        /* An empty page's state becomes zero, which is not WH_OWNED. */
        if (tenants >> n & 1) used |= wh_used(wh_fetch_min_signed(&wh_page_at(group * WH_GROUP_PAGES + n)->state, 0));
      }
    }
    evicted = !used;
    if (evicted && tenants) wh_fetch_and(wh_owners_of(group), ~(uint64_t)tenants);
  }
  wh_room_grew(first, end - 1); /* the bits just cleared may also have meant that a search waits */
  return evicted;
}

WH_FUNCTION WH_OUT_OF_LINE bool wh_claim_pages(uint32_t first, uint32_t count) {
  uint32_t end = first + count;
  uint32_t tenants = 0;
  WH_NO_UNROLL
  for (uint32_t group = first >> WH_GROUP_SHIFT; group * WH_GROUP_PAGES < end; group += BATCH) {
    uint32_t lost[BATCH];
    uint32_t any_lost = 0;
    WH_UNROLL
    for (uint32_t n = 0; n < BATCH; n++) {
      uint32_t bits = bits_within(group + n, first, end);
      uint64_t owners = bits ? wh_fetch_or(wh_owners_of(group + n), (uint64_t)bits << 32) : 0;
      lost[n] = wh_span_pages(owners) & bits;
      any_lost |= lost[n];
      tenants |= (uint32_t)owners & bits;
    }
    if (WH_RARELY(any_lost)) {
      uint32_t awaited = 0;
      WH_UNROLL
      for (uint32_t n = 0; n < BATCH; n++) awaited |= release_bits(group + n, bits_within(group + n, first, end) & ~lost[n]);
      if (awaited) wh_room_grew(first, end - 1);
      if (group * WH_GROUP_PAGES > first) wh_release_pages(first, group * WH_GROUP_PAGES - first);
      return false;
    }
  }
  wh_fence();
  if (!tenants || evict(first, end)) return true;
  wh_release_pages(first, count);
  return false;
}
