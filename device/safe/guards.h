/* The level `full`: guards around blocks, and a quarantine of poisoned ones. Any lanes. */
#ifndef WH_SAFE_GUARDS_H
#define WH_SAFE_GUARDS_H

#include "safe/record.h"

/* The heap is larger than the user's limit, which holds for the blocks' footprints, plus `credit` bytes. */
WH_FUNCTION void *wh_guarded_take(uint64_t size, uint64_t alignment, uint64_t credit, wh_who who);

/* Returns false, and changes nothing, unless a live block starts there. */
WH_FUNCTION bool wh_guarded_give(void *block, wh_who who);

/* Gives a live block a new size, within its granules. */
WH_FUNCTION void wh_guarded_resize(void *block, uint64_t size, wh_who who);

/* Writes the guards past the end of a block that the caller holds. */
WH_FUNCTION void wh_guard_tail(void *block, uint64_t size);

#endif
