/* What the device records for the host to put into words. The log lies in host memory, where it can still be read
 * after a kernel has faulted. Device and host code both include this. */
#ifndef WH_SAFE_LOG_H
#define WH_SAFE_LOG_H

#include "safe/profile.h"

typedef enum wh_fault_kind {
  WH_FAULT_DOUBLE_FREE,
  WH_FAULT_INTERIOR_FREE,
  WH_FAULT_FOREIGN_FREE,
  WH_FAULT_OUT_OF_MEMORY,
  WH_FAULT_STACK_ORDER,
  WH_FAULT_BAD_ALIGNMENT, /* those before it are findings too */
  WH_FAULT_STACK_EXHAUSTED,
  WH_FAULT_NO_FALLBACK,
  WH_FAULT_KINDS,
} wh_fault_kind;

typedef struct wh_fault {
  uint64_t recorded; /* written last */
  uint64_t value;    /* the pointer, size or alignment */
  char label[WH_LABEL_BYTES];
} wh_fault;

/* One place in the source, in one kernel, with one label. */
typedef struct wh_site_text {
  uint64_t key, account_key;
  uint64_t kernel; /* its tag */
  char label[WH_LABEL_BYTES];
  char place[WH_PLACE_BYTES]; /* "file:line", or empty */
} wh_site_text;

typedef enum wh_kind {
  WH_LEAK,
  WH_DOUBLE_FREE,
  WH_INVALID_FREE,
  WH_OVERFLOW,
  WH_UNDERFLOW,
  WH_USE_AFTER_FREE,
  WH_OUT_OF_MEMORY,
  WH_STACK_ORDER,
  WH_KINDS,
} wh_kind;

/* All findings of one kind and one pair of sites. The fields after the sums describe the first of them. */
typedef struct wh_tally {
  uint64_t key; /* written last */
  uint64_t blocks, bytes;
  wh_who allocated, called; /* either is zero if there was none, or it is not known */
  uint32_t earlier_free;    /* a site */
  uint64_t address, size;
  int64_t offset; /* of the bad byte or pointer, from the block's start */
} wh_tally;

WH_LAYOUT uint64_t wh_tally_key(wh_kind kind, wh_who allocated, wh_who called) {
  return (((uint64_t)kind + 1) * WH_SITES + wh_site_of(allocated)) * WH_SITES + wh_site_of(called);
}
WH_LAYOUT wh_kind wh_kind_of(const wh_tally *tally) { return (wh_kind)(tally->key / WH_SITES / WH_SITES - 1); }

typedef enum wh_event_kind { WH_EVENT_MALLOC, WH_EVENT_FREE, WH_EVENT_INJECTED } wh_event_kind;

typedef struct wh_event {
  uint64_t number; /* from one; written last */
  uint64_t address, size;
  uint64_t who_and_kind; /* kind << WH_WHO_BITS | who */
} wh_event;

typedef struct wh_freed {
  uint64_t blocks, bytes;
} wh_freed;

typedef struct wh_log {
  wh_fault first[WH_FAULT_KINDS];

  /* From here on, only where the heap has `checks`. */
  uint64_t changed; /* set after each write to the next three */
  uint64_t dropped[WH_KINDS];
  wh_site_text sites[WH_SITES];
  wh_tally tallies[WH_TALLIES];
  wh_freed freed_at_end[WH_SITES]; /* by OpenMP's destructors, after the host's last look. At `basic`, by account */

  wh_event trace[WH_TRACE_EVENTS]; /* a ring, only while tracing */
} wh_log;

#endif
