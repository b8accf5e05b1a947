/* What the runtime's files share. */
#ifndef WH_RUNTIME_STATE_H
#define WH_RUNTIME_STATE_H

#include <pthread.h>

#include "findings/findings.h"
#include "runtime/options.h"
#include "runtime/recorder.h"
#include "runtime/runtime.h"
#include "runtime/watch.h"

typedef struct wh_device {
  wh_arena arena;
  wh_watch watch;
  wh_recorder *recorder;   /* NULL without a profile */
  wh_option limit;         /* as the program set it */
  unsigned generation;     /* changes whenever modules must be told of the heap again */
  wh_option stack_reserve; /* what was added to threads' stacks; given once that was tried */
} wh_device;

/* What one call works on. */
typedef struct wh_call {
  wh_module *module;
  const wh_driver *driver;
  int number;
  wh_device *device;
} wh_call;

/* Guards all below. Nothing waits for a kernel while holding it, except to release a heap or enlarge stacks, and at
 * exit. */
extern pthread_mutex_t wh_lock;
extern wh_device wh_devices[WH_BACK_ENDS][WH_MAX_DEVICES];
extern wh_module *wh_modules;
extern wh_options wh_the_options;
extern wh_suppressions *wh_the_suppressions;

/* ---- runtime.c ---- */

/* Waits for the device, and sets its heap up. Takes the lock if it returns WH_OK. */
wh_status wh_enter_idle_heap(wh_call *call, wh_module *module);

/* ---- settings.c, with the lock held ---- */

bool wh_is_wanted(wh_wish wish);
void wh_read_options_once(void);
wh_settings wh_chosen_settings(void);

/* Ends the process, where carrying on would skip the program's kernels, or run them on a heap that the user did not ask
 * for. */
[[noreturn]] void wh_stop(void);

/* For a process that ends without ever having had a heap. It says nothing of options that it cannot read. */
void wh_read_options_at_exit(void);

/* ---- profiling.c, with the lock held ---- */

wh_profile_mode wh_chosen_mode(void);

/* Says why not, so that no run is wasted. */
bool wh_profile_can_be_written(void);

/* The device is current. */
bool wh_sample_device(const wh_call *call, bool is_whole);
void wh_profile_after_wait(const wh_call *call);

/* From the last snapshots: the copy for `warpheap run`; or both that and the file that the options name. */
void wh_save_for_job(void);
void wh_save_profiles(void);

/* ---- reporting.c, with the lock held ---- */

/* Calls `work` for each device of this process that has had a heap. Its driver may be gone. */
void wh_for_each_device(void (*work)(const wh_call *call));

bool wh_census_of(const wh_call *call, wh_occasion occasion);

/* Passes on what kernels have recorded. With `may_copy`, the device is current. */
void wh_tell(const wh_call *call, bool may_copy);

/* A heap was set up, or kernels may run. */
void wh_note_heap(wh_device *device);
void wh_note_launch(wh_device *device);

/* The device is being left, and its heap can no longer be read. */
void wh_lose_heap(wh_device *device);

#endif
