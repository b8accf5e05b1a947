/* The out-of-line half of the wrappers: faults and running totals. */
#ifndef WH_SAFE_RECORD_H
#define WH_SAFE_RECORD_H

#include "heap/heap.h"
#include "safe/faults.h"

/* Any lanes. */
WH_FUNCTION void wh_record_fault(wh_fault_kind kind, uint64_t value, const char *label);

/* Any lanes, each refused a request. */
WH_FUNCTION void wh_record_refusal(uint64_t size, const char *label);

/* Any lanes. No live block starts at `block`: records why. */
WH_FUNCTION void wh_record_bad_free(const void *block, const char *label);

/* Any lanes. `bytes` is a small block's granules times 16, or what was requested for a span. */
WH_FUNCTION void wh_count_allocation(uint64_t bytes, bool is_span);
WH_FUNCTION void wh_count_free(uint64_t bytes, bool is_span);

#endif
