/* Keeps one device's journal in step with its heaps. All under the runtime's lock. */
#ifndef WH_RUNTIME_WATCH_H
#define WH_RUNTIME_WATCH_H

#include "findings/journal.h"
#include "runtime/arena.h"

typedef struct wh_watch {
  wh_journal *journal; /* NULL until the first heap */
  wh_settings settings;
  bool is_file;
  size_t log_bytes;
  wh_log *log;        /* what the device writes: the journal's own, or pinned memory that is copied to it */
  wh_log *device_log; /* its address there, or NULL while it is not mapped */
  bool log_stays;     /* the vendor's runtime is kept from freeing it */
  bool is_stale;      /* kernels may have run since the last final census */
  uint64_t traced;
  int64_t opened_at, census_time; /* in nanoseconds */
  struct wh_tagged *tagged;
} wh_watch;

/* ---- journal.c ---- */

/* The folder that `warpheap run` gave, if this host has it. */
const char *wh_journal_folder(void);

void wh_open_journal(wh_watch *watch, int device, const wh_settings *settings);

/* In a forked child: a journal of its own, at the same address, without its parent's findings. */
void wh_fork_journal(wh_watch *watch);

/* ---- watch.c. Those with a driver run between its begin and end. ---- */

bool wh_map_log(wh_watch *watch, const wh_driver *driver);
void wh_unmap_log(wh_watch *watch, const wh_driver *driver);

/* Gives a new heap the sites and findings of the earlier ones, and counters that are zero. */
bool wh_restore_checks(wh_watch *watch, const wh_arena *arena, const wh_driver *driver);

/* Brings the journal's log up to date, and prints the trace. It calls no driver. */
void wh_pull_log(wh_watch *watch);

typedef enum wh_occasion {
  WH_MEANWHILE,  /* kernels may be running */
  WH_AT_NULL,    /* likewise */
  WH_AT_RESET,   /* the program frees all blocks on purpose */
  WH_AT_DESTROY, /* the heap goes, and the process goes on */
  WH_AT_EXIT,
} wh_occasion;
bool wh_record_census(wh_watch *watch, const wh_arena *arena, const wh_driver *driver, wh_occasion occasion);

/* Whether a chore that has taken this long so far keeps to a tenth of the run's time. */
bool wh_is_affordable(const wh_watch *watch, int64_t time_spent);

/* ---- kernels.c ---- */

/* Pads the launch's dynamic shared memory to a size that no other kernel has, by which its threads know it.
 * Returns that tag, or zero. */
uint32_t wh_tag_launch(wh_watch *watch, const wh_driver *driver, wh_launch *launch);

#endif
