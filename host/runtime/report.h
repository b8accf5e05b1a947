/* Puts the faults that kernels recorded into words. */
#ifndef WH_RUNTIME_REPORT_H
#define WH_RUNTIME_REPORT_H

#include "runtime/arena.h"

/* Prints each kind once per heap. With `may_copy`, the arena's device is current, and a refusal is explained from the
 * heap's metadata if that can still be read. `driver` may be NULL otherwise. With `has_reader`, the kinds that are
 * findings are left to `warpheap run`. */
void wh_report_faults(wh_arena *arena, const wh_log *log, int device, const wh_driver *driver, bool may_copy,
                      bool has_reader);

#endif
