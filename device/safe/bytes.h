/* Filling, copying and comparing whole granules. Any lanes, each with its own memory. */
#ifndef WH_SAFE_BYTES_H
#define WH_SAFE_BYTES_H

#include "heap/heap.h"
#include "safe/checks.h"

WH_INLINE wh_granule_data wh_granule_of_bytes(uint32_t byte) {
  uint64_t word = wh_join(byte * 0x01010101U, byte * 0x01010101U);
  wh_granule_data data = {word, word};
  return data;
}

/* The granule with guards in place of its bytes from `first` on. */
WH_INLINE wh_granule_data wh_guarded_from(wh_granule_data data, uint64_t first) {
  uint64_t guards = wh_granule_of_bytes(WH_GUARD_BYTE).low;
  uint64_t upper = UINT64_MAX << (uint32_t)first % 8 * 8;
  data.low ^= (data.low ^ guards) & (first < 8 ? upper : 0);
  data.high ^= (data.high ^ guards) & (first < 8 ? UINT64_MAX : first < WH_GRANULE ? upper : 0);
  return data;
}

/* Fills a block with the fresh pattern, between its guards. */
WH_FUNCTION void wh_lay_guarded(void *block, uint64_t size);

WH_FUNCTION void wh_zero_bytes(void *to, uint64_t bytes);
WH_FUNCTION void wh_poison_bytes(void *to, uint64_t bytes);
WH_FUNCTION void wh_copy_bytes(void *to, const void *from, uint64_t bytes);
WH_FUNCTION bool wh_is_poison(void *memory, uint64_t bytes);

#endif
