#include "heap/owners.h"

#include "heap/room.h"

/* Atomics in flight at once, so that a span of a few groups takes one round trip. */
enum { BATCH = 5 };

WH_INLINE uint32_t bits_within(uint32_t group, uint32_t first, uint32_t end) {
  return wh_pages_below(group, end) & ~wh_pages_below(group, first);
}

/* A batch has no branches: past the last group, it changes no bits of that one. */
WH_INLINE uint64_t *owners_up_to(uint32_t group, uint32_t end) {
  return wh_owners_of(wh_lesser(group, (end - 1) >> WH_GROUP_SHIFT));
}

/* Returns whether a search waits for any of the pages. */
WH_INLINE bool release_batch(uint32_t group, uint32_t end, const uint32_t bits[BATCH]) {
  uint32_t awaited = 0;
  WH_UNROLL
  for (uint32_t n = 0; n < BATCH; n++) {
    awaited |= (uint32_t)wh_fetch_and(owners_up_to(group + n, end), wh_join(~bits[n], ~0U)) & bits[n];
  }
  return awaited != 0;
}

WH_FUNCTION void wh_release_pages(uint32_t first, uint32_t count) {
  uint32_t end = first + count;
  bool awaited = false;
  WH_NO_UNROLL
  for (uint32_t group = first >> WH_GROUP_SHIFT; group * WH_GROUP_PAGES < end; group += BATCH) {
    uint32_t bits[BATCH];
    WH_UNROLL
    for (uint32_t n = 0; n < BATCH; n++) bits[n] = bits_within(group + n, n ? 0 : first, end);
    awaited |= release_batch(group, end, bits);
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
    uint32_t won[BATCH];
    uint32_t lost = 0;
    WH_UNROLL
    for (uint32_t n = 0; n < BATCH; n++) {
      uint32_t bits = bits_within(group + n, n ? 0 : first, end);
      uint64_t owners = wh_fetch_or(owners_up_to(group + n, end), wh_join(bits, 0));
      won[n] = bits & ~wh_high_half(owners);
      lost |= bits & wh_high_half(owners);
      tenants |= bits & (uint32_t)owners;
    }
    if (WH_RARELY(lost)) {
      if (release_batch(group, end, won)) wh_room_grew(first, end - 1);
      if (group * WH_GROUP_PAGES > first) wh_release_pages(first, group * WH_GROUP_PAGES - first);
      return false;
    }
  }
  wh_fence();
  if (!tenants || evict(first, end)) return true;
  wh_release_pages(first, count);
  return false;
}
