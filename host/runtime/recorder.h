/* Reads one device's profile counters into profiles. All under the runtime's lock. */
#ifndef WH_RUNTIME_RECORDER_H
#define WH_RUNTIME_RECORDER_H

#include "profile/profile.h"
#include "runtime/watch.h"

typedef struct wh_recorder {
  wh_profile *run;                  /* the timeline, the map, and the counts of heaps that are gone */
  wh_profile *latest;               /* the last snapshot of this heap's counts, or NULL */
  wh_entry *kernels[WH_KERNELS];    /* in `run`, by their place in the journal */
  uint64_t live_size, refused_size; /* at the last sample */
  bool knows_pages;                 /* no call has changed them since `fragmented_size` was measured */
  uint64_t fragmented_size;
  bool is_behind;        /* there was a launch since the last snapshot */
  bool has_failed;       /* the last sample did */
  int64_t snapshot_time; /* in nanoseconds, in all */

  /* The launches since the last sample. */
  uint64_t launch_number;
  uint32_t tags[WH_RECENT_LAUNCH_NUMBER];
  bool is_blurred; /* the ring cannot tell them apart */
} wh_recorder;

/* NULL if there is to be no profile. */
wh_recorder *wh_new_recorder(wh_profile_mode mode);
void wh_free_recorder(wh_recorder *recorder);

/* A launch of one kernel with this tag; or of a graph, with none. */
enum { WH_NO_TAG = 0 };
void wh_record_launch(wh_recorder *recorder, uint32_t tag);

/* Whether a sample, or a whole snapshot, is due after a wait. */
bool wh_wants_sample(const wh_recorder *recorder);
bool wh_wants_snapshot(const wh_recorder *recorder, const wh_watch *watch);

/* ---- Between the driver's begin and end. While kernels run, figures may be a little out of step. ---- */

/* Extends the timeline. With `is_whole`, also measures the pages, and takes a snapshot of the sites. */
bool wh_sample_heap(wh_recorder *recorder, const wh_watch *watch, const wh_arena *arena, const wh_driver *driver,
                    bool is_whole);

/* With no kernel running, and none since the last sample: all blocks are freed at once. */
bool wh_record_reset(wh_recorder *recorder, const wh_watch *watch, const wh_arena *arena, const wh_driver *driver);

/* ---- These call no driver. ---- */

/* Any earlier heap has gone, with its counters. */
void wh_record_new_heap(wh_recorder *recorder);

/* Merges all that is known of the device into `profile`. */
bool wh_add_recorded(wh_profile *profile, const wh_recorder *recorder, const wh_watch *watch);

#endif
