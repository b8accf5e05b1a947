/* What the device records about misuse, for the host to put into words. The log lies in host memory, where it can
 * still be read after a kernel has faulted. Device and host code both include this. */
#ifndef WH_SAFE_FAULTS_H
#define WH_SAFE_FAULTS_H

#include <stdint.h>

typedef enum wh_fault_kind {
  WH_FAULT_DOUBLE_FREE,
  WH_FAULT_INTERIOR_FREE,
  WH_FAULT_FOREIGN_FREE,
  WH_FAULT_OUT_OF_MEMORY,
  WH_FAULT_BAD_ALIGNMENT,
  WH_FAULT_STACK_ORDER,
  WH_FAULT_STACK_EXHAUSTED,
  WH_FAULT_NO_FALLBACK,
  WH_FAULT_KINDS,
} wh_fault_kind;

enum { WH_LABEL_BYTES = 112 };

typedef struct wh_fault {
  uint64_t recorded; /* written last */
  uint64_t value;    /* the pointer, size or alignment */
  char label[WH_LABEL_BYTES];
} wh_fault;

/* The first fault of each kind. */
typedef struct wh_fault_log {
  wh_fault first[WH_FAULT_KINDS];
} wh_fault_log;

#endif
