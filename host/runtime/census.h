/* Walks over the program's blocks, where the heap has a shadow. Between the driver's begin and end. */
#ifndef WH_RUNTIME_CENSUS_H
#define WH_RUNTIME_CENSUS_H

#include "findings/journal.h"
#include "runtime/view.h"

typedef struct wh_block {
  char *address; /* that the program was given */
  uint64_t size, record, annex;
} wh_block;

/* Visits live blocks and those in quarantine, in address order. */
typedef void wh_block_visitor(void *context, const wh_block *block);
bool wh_walk_blocks(const wh_view *view, wh_block_visitor *visit, void *context);

/* Guards and poison can be checked only while no kernel runs. Works at every level. */
bool wh_take_census(wh_census *census, const wh_arena *arena, const wh_driver *driver, bool checks_damage);

void wh_add_to_census(wh_census *census, const wh_tally *tally);

#endif
