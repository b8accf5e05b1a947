/* What the runtime's files share. */
#ifndef WH_RUNTIME_STATE_H
#define WH_RUNTIME_STATE_H

#include <pthread.h>

#include "findings/findings.h"
#include "runtime/options.h"
#include "runtime/runtime.h"
#include "runtime/watch.h"

typedef struct wh_device {
  wh_arena arena;
  wh_watch watch;
  wh_option limit;     /* as the program set it */
  unsigned generation; /* changes whenever modules must be told of the heap again */
} wh_device;

/* What one call works on. */
typedef struct wh_call {
  wh_module *module;
  const wh_driver *driver;
  int number;
  wh_device *device;
} wh_call;

/* Guards all below. Nothing waits for a kernel while holding it, except to release a heap, and at exit. */
extern pthread_mutex_t wh_lock;
extern wh_device wh_devices[WH_BACK_ENDS][WH_MAX_DEVICES];
extern wh_module *wh_modules;
extern wh_options wh_the_options;
extern wh_suppressions *wh_the_suppressions;

/* ---- runtime.c ---- */

/* Waits for the device, and sets its heap up. Takes the lock if it returns WH_OK. */
wh_status wh_enter_idle_heap(wh_call *call, wh_module *module);

/* ---- reporting.c, with the lock held ---- */

bool wh_census_of(const wh_call *call, wh_occasion occasion);

/* Passes on what kernels have recorded. With `may_copy`, the device is current. */
void wh_tell(const wh_call *call, bool may_copy);

/* A heap was set up, or kernels may run. */
void wh_note_heap(wh_device *device);
void wh_note_launch(wh_device *device);

/* The device is being left, and its heap can no longer be read. */
void wh_lose_heap(wh_device *device);

#endif
