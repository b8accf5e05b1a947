/* A heap's life on each device: one for the whole process, whichever module asks. */
#include "runtime/runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/options.h"
#include "runtime/report.h"
#include "runtime/snapshot.h"
#include "runtime/text.h"

#define DEFAULT_SIZE ((size_t)256 << 20)

typedef struct device {
  wh_arena arena;
  wh_option limit;     /* as the program set it */
  unsigned generation; /* changes whenever modules must be told of the heap again */
} device;

/* What one call works on. */
typedef struct call {
  wh_module *module;
  const wh_driver *driver;
  int number;
  device *device;
} call;

/* Guards all below. Nothing waits for a kernel while holding it, except to release a heap. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static device devices[WH_BACK_ENDS][WH_MAX_DEVICES];
static wh_module *modules;
static wh_options options;
static bool counts_wanted;
static pid_t owner; /* a forked child must not repeat its parent's messages */

/* Carrying on would skip the program's kernels, or run them on a heap that the user did not ask for. */
static _Noreturn void stop(void) {
  pthread_mutex_unlock(&lock);
  exit(EXIT_FAILURE);
}

static void read_options(void) {
  static bool read;
  if (read) return;
  read = true;
  const char *text = getenv("WARPHEAP_OPTIONS");
  char problem[256];
  if (!text || wh_parse_options(text, &options, problem, sizeof problem)) return;
  wh_say("WARPHEAP_OPTIONS: %s", problem);
  stop();
}

static void attach(wh_module *module) {
  if (module->attached) return;
  module->attached = true;
  module->next = modules;
  modules = module;
}

static const wh_driver *any_driver(wh_back_end back_end) {
  for (const wh_module *module = modules; module; module = module->next) {
    if (module->driver->devices_of == back_end) return module->driver;
  }
  return NULL;
}

static void report_everywhere(bool may_copy) {
  if (getpid() != owner) return;
  for (int back_end = 0; back_end < WH_BACK_ENDS; back_end++) {
    const wh_driver *driver = any_driver((wh_back_end)back_end);
    for (int n = 0; n < WH_MAX_DEVICES; n++) {
      wh_arena *arena = &devices[back_end][n].arena;
      int current = -1;
      if (arena->memory && may_copy && driver) driver->current_device(&current);
      wh_report_faults(arena, n, driver, current == n);
    }
  }
}

/* Registered after the vendor's runtime has started, so it runs while that still works. */
static void report_at_exit(void) {
  pthread_mutex_lock(&lock);
  report_everywhere(true);
  pthread_mutex_unlock(&lock);
}

/* Takes the lock if it succeeds. */
static bool enter(call *c, wh_module *module) {
  *c = (call){.module = module, .driver = module->driver};
  if (!c->driver->current_device(&c->number)) return false;
  if (c->number >= WH_MAX_DEVICES) {
    wh_say("device %d is beyond the %d that are supported", c->number, WH_MAX_DEVICES);
    return false;
  }
  c->device = &devices[c->driver->devices_of][c->number];
  pthread_mutex_lock(&lock);
  read_options();
  attach(module);
  wh_arena *arena = &c->device->arena;
  if (arena->memory && c->driver->still_holds && !c->driver->still_holds(arena->memory, arena->faults)) {
    wh_report_faults(arena, c->number, c->driver, false);
    wh_arena_abandon(arena);
    c->device->limit.given = false;
  }
  wh_report_faults(arena, c->number, c->driver, true);
  return true;
}

static wh_status leave(wh_status status) {
  pthread_mutex_unlock(&lock);
  return status;
}

/* The size that the user asked for, if any. */
static wh_option asked_size(const call *c) {
  wh_option asked = options.heap_size.given ? options.heap_size : c->device->limit;
  const char *variable = c->driver->limit_variable ? getenv(c->driver->limit_variable) : NULL;
  if (asked.given || !variable || !*variable) return asked;
  asked.given = wh_parse_size(variable, &asked.value);
  if (asked.given) return asked;
  wh_say("%s needs a number of bytes, not '%s'", c->driver->limit_variable, variable);
  stop();
}

static bool chosen_size(const call *c, size_t *size) {
  wh_option asked = asked_size(c);
  size_t available = SIZE_MAX;
  if (!asked.given && c->driver->free_bytes && !c->driver->free_bytes(&available)) return false;
  *size = asked.given ? asked.value : available / 2 < DEFAULT_SIZE ? available / 2 : DEFAULT_SIZE;
  return true;
}

static void explain_no_memory(const call *c, size_t size) {
  size_t available = 0;
  char reason[64] = "it has less free";
  if (size > WH_LARGEST_HEAP) {
    snprintf(reason, sizeof reason, "a heap can be at most %s", wh_bytes_text(WH_LARGEST_HEAP).text);
  } else if (c->driver->free_bytes && c->driver->free_bytes(&available)) {
    snprintf(reason, sizeof reason, "it has %s free", wh_bytes_text(available).text);
  }
  wh_say("device %d cannot give a heap of %s%s: %s.", c->number, wh_bytes_text(size).text,
         options.heap_size.given ? " (heap_size in WARPHEAP_OPTIONS)" : "", reason);
  if (options.heap_size.given) stop();
}

static void start_generation(device *d) {
  wh_heap *heap = &d->arena.heap;
  heap->counting = options.count.given ? options.count.value != 0 : counts_wanted;
  heap->fast_bytes = heap->counting ? 0 : heap->block_bytes;
  heap->fast_size = heap->fast_bytes ? WH_PAGE + 1 : 0;
  d->generation++;
}

/* Between the driver's begin and end. */
static wh_status create(const call *c) {
  size_t size = 0;
  if (!chosen_size(c, &size)) return WH_ERROR_DEVICE;
  wh_status status = wh_arena_create(&c->device->arena, c->driver, size);
  while (status == WH_ERROR_NO_MEMORY && !asked_size(c).given && size)
    status = wh_arena_create(&c->device->arena, c->driver, size /= 2);
  if (status == WH_ERROR_NO_MEMORY) {
    explain_no_memory(c, size);
  } else if (status != WH_OK) {
    wh_say("cannot set up the heap on device %d: %s", c->number, c->driver->last_error());
  } else {
    start_generation(c->device);
    if (!owner) atexit(report_at_exit);
    owner = getpid();
  }
  return status;
}

static wh_status in_driver(const call *c, wh_status (*work)(const call *c)) {
  if (!c->driver->begin()) return WH_ERROR_DEVICE;
  wh_status status = work(c);
  c->driver->end();
  return status;
}

/* Every module of the back end learns of the heap, since one may launch another's kernel. */
static wh_status publish(const call *c) {
  wh_status status = WH_OK;
  for (wh_module *module = modules; module; module = module->next) {
    const wh_driver *driver = module->driver;
    unsigned *published = &module->published[c->number];
    if (driver->back_end != c->driver->back_end || *published == c->device->generation) continue;
    bool done = driver->begin();
    if (done) {
      done = driver->publish(&c->device->arena.heap);
      driver->end();
    }
    if (done) {
      *published = c->device->generation;
    } else if (module == c->module) {
      wh_say("cannot reach warpheap's code on device %d: %s", c->number, driver->last_error());
      status = WH_ERROR_DEVICE;
    }
  }
  return status;
}

static wh_status prepare(const call *c) {
  wh_status status = c->device->arena.memory ? WH_OK : in_driver(c, create);
  return status == WH_OK ? publish(c) : status;
}

static wh_status destroy(const call *c) {
  wh_arena_destroy(&c->device->arena, c->driver);
  return WH_OK;
}

static wh_status empty(const call *c) {
  start_generation(c->device);
  return wh_arena_empty(&c->device->arena, c->driver) ? WH_OK : WH_ERROR_DEVICE;
}

/* Fills `stats`, or without it runs the checker. */
static wh_status inspect(const call *c, wh_stats *stats) {
  if (!c->driver->begin()) return WH_ERROR_DEVICE;
  wh_status status = WH_ERROR_DEVICE;
  wh_snapshot snapshot;
  if (wh_snapshot_open(&snapshot, &c->device->arena, c->driver)) {
    if (!stats) {
      status = wh_snapshot_check(&snapshot);
    } else if (wh_snapshot_stats(&snapshot, stats)) {
      status = WH_OK;
    }
    wh_snapshot_close(&snapshot);
  }
  c->driver->end();
  return status;
}

static bool enter_when_idle(call *c, wh_module *module) {
  if (module->driver->synchronize()) return enter(c, module);
  wh_runtime_report(module);
  return false;
}

void wh_runtime_attach(wh_module *module) {
  pthread_mutex_lock(&lock);
  attach(module);
  pthread_mutex_unlock(&lock);
}

void wh_runtime_detach(wh_module *module) {
  pthread_mutex_lock(&lock);
  report_everywhere(false); /* at exit, this follows the kernels that static destructors launch */
  for (wh_module **link = &modules; *link; link = &(*link)->next) {
    if (*link != module) continue;
    *link = module->next;
    break;
  }
  module->attached = false;
  /* A log that is not in our own memory goes with its last user's runtime. */
  for (int n = 0; n < WH_MAX_DEVICES && !any_driver(module->driver->devices_of); n++) {
    wh_arena *arena = &devices[module->driver->devices_of][n].arena;
    if (arena->faults != arena->own_faults)
      wh_arena_abandon(arena), devices[module->driver->devices_of][n].generation++;
  }
  pthread_mutex_unlock(&lock);
}

void wh_runtime_report_abort(void) {
  if (pthread_mutex_trylock(&lock) != 0) return;
  report_everywhere(false);
  pthread_mutex_unlock(&lock);
}

void wh_runtime_want_counts(void) {
  pthread_mutex_lock(&lock);
  counts_wanted = true;
  pthread_mutex_unlock(&lock);
}

wh_status wh_runtime_prepare(wh_module *module) {
  call c;
  return enter(&c, module) ? leave(prepare(&c)) : WH_ERROR_DEVICE;
}

void wh_runtime_report(wh_module *module) {
  int number = 0;
  if (!module->driver->current_device(&number) || number >= WH_MAX_DEVICES) return;
  pthread_mutex_lock(&lock);
  wh_report_faults(&devices[module->driver->devices_of][number].arena, number, module->driver, true);
  pthread_mutex_unlock(&lock);
}

void wh_runtime_forget(wh_module *module) {
  call c;
  if (!enter(&c, module)) return;
  if (c.device->arena.memory) {
    leave(WH_OK);
    module->driver->synchronize();
    if (!enter(&c, module)) return;
    /* The reset frees the heap even if a fault keeps us from doing so. */
    if (in_driver(&c, destroy) != WH_OK) wh_arena_abandon(&c.device->arena);
  }
  c.device->limit.given = false;
  leave(WH_OK);
}

static wh_status resize(const call *c, size_t bytes) {
  wh_arena *arena = &c->device->arena;
  if (options.heap_size.given || (arena->memory && arena->size == bytes)) return prepare(c);
  if (arena->memory) {
    wh_stats stats;
    wh_status status = inspect(c, &stats);
    if (status != WH_OK) return status;
    if (stats.total.live_blocks) {
      wh_say(
          "cannot resize the heap on device %d while %s in it is live. Set the size before the first allocation, or "
          "call wh_heap_reset() first.",
          c->number, wh_bytes_text(stats.total.live_bytes).text);
      return WH_ERROR_IN_USE;
    }
    in_driver(c, destroy);
  }
  wh_option before = c->device->limit;
  c->device->limit = (wh_option){.given = true, .value = bytes};
  wh_status status = prepare(c);
  if (status != WH_OK) c->device->limit = before;
  return status;
}

wh_status wh_runtime_set_size(wh_module *module, size_t bytes) {
  call c;
  return enter_when_idle(&c, module) ? leave(resize(&c, bytes)) : WH_ERROR_DEVICE;
}

wh_status wh_runtime_get_size(wh_module *module, size_t *bytes) {
  call c;
  if (!enter(&c, module)) return WH_ERROR_DEVICE;
  *bytes = c.device->arena.size;
  return leave(c.device->arena.memory || chosen_size(&c, bytes) ? WH_OK : WH_ERROR_DEVICE);
}

wh_status wh_runtime_reset(wh_module *module) {
  call c;
  if (!enter_when_idle(&c, module)) return WH_ERROR_DEVICE;
  wh_status status = c.device->arena.memory ? in_driver(&c, empty) : WH_OK;
  return leave(status == WH_OK ? prepare(&c) : status);
}

wh_status wh_runtime_stats(wh_module *module, wh_stats *stats) {
  call c;
  if (!enter_when_idle(&c, module)) return WH_ERROR_DEVICE;
  wh_status status = prepare(&c);
  return leave(status == WH_OK ? inspect(&c, stats) : status);
}

wh_status wh_runtime_check(wh_module *module) { return wh_runtime_stats(module, NULL); }
