/* Filling, copying and comparing whole granules. Any lanes, each with its own memory. */
#ifndef WH_SAFE_BYTES_H
#define WH_SAFE_BYTES_H

#include "heap/heap.h"

WH_INLINE uint64_t wh_repeated(uint32_t byte) { return wh_join(byte * 0x01010101U, byte * 0x01010101U); }

WH_FUNCTION void wh_set_bytes(void *to, uint32_t byte, uint64_t bytes);
WH_FUNCTION void wh_copy_bytes(void *to, const void *from, uint64_t bytes);
WH_FUNCTION bool wh_has_only(const void *memory, uint32_t byte, uint64_t bytes);

#endif
