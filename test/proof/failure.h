/* What `fail` prints: the steps that led there, with names for the heap's addresses. */
#ifndef WH_PROOF_FAILURE_H
#define WH_PROOF_FAILURE_H

#include "ordering.h"

typedef struct place_name {
  char text[48];
} place_name;

place_name place_of(uintptr_t address);

void clear_trace(void);
void trace_step(const atomic_step *step, uint64_t read, bool is_late);

#endif
