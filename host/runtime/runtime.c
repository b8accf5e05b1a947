/* A heap's life on each device: one for the whole process, whichever module asks. */
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/state.h"
#include "runtime/text.h"
#include "runtime/view.h"

constexpr size_t DEFAULT_SIZE = (size_t)256 << 20;

pthread_mutex_t wh_lock = PTHREAD_MUTEX_INITIALIZER;
wh_device wh_devices[WH_BACK_ENDS][WH_MAX_DEVICES];
wh_module *wh_modules;

static void attach(wh_module *module) {
  if (module->attached) return;
  module->attached = true;
  module->next = wh_modules;
  wh_modules = module;
}

/* Takes the lock if it succeeds. */
static bool enter(wh_call *c, wh_module *module) {
  *c = (wh_call){.module = module, .driver = module->driver};
  if (!c->driver->current_device(&c->number)) return false;
  if (c->number >= WH_MAX_DEVICES) {
    wh_say("device %d is beyond the %d that are supported", c->number, WH_MAX_DEVICES);
    return false;
  }
  c->device = &wh_devices[c->driver->devices_of][c->number];
  pthread_mutex_lock(&wh_lock);
  wh_read_options_once();
  attach(module);
  wh_arena *arena = &c->device->arena;
  wh_watch *watch = &c->device->watch;
  if (arena->memory && c->driver->still_holds && !c->driver->still_holds(arena->memory, watch->log)) {
    bool is_ours = watch->log == &watch->journal->log;
    if (is_ours) wh_tell(c, false);
    wh_lose_heap(c->device);
    if (!is_ours || !c->driver->still_holds(watch->log, watch->log)) wh_unmap_log(watch, nullptr);
    c->device->limit.given = false;
    c->device->stack_reserve = (wh_option){};
  }
  if (arena->heap.checks && watch->journal->pid != getpid() && c->driver->begin()) {
    wh_fork_journal(watch);
    wh_restore_checks(watch, arena, c->driver);
    wh_free_recorder(c->device->recorder);
    c->device->recorder = wh_new_recorder(watch->settings.profile_mode);
    c->driver->end();
    wh_note_heap(c->device);
  }
  wh_tell(c, true);
  return true;
}

static wh_status leave(wh_status status) {
  pthread_mutex_unlock(&wh_lock);
  return status;
}

/* The size that the user asked for, if any. */
static wh_option asked_size(const wh_call *c) {
  wh_option asked = wh_the_options.heap_size.given ? wh_the_options.heap_size : c->device->limit;
  const char *variable = c->driver->limit_variable ? getenv(c->driver->limit_variable) : nullptr;
  if (asked.given || !variable || !*variable) return asked;
  asked.given = wh_parse_size(variable, &asked.value);
  if (asked.given) return asked;
  wh_say("%s needs a number of bytes, not '%s'", c->driver->limit_variable, variable);
  wh_stop();
}

static bool chosen_size(const wh_call *c, size_t *size) {
  wh_option asked = asked_size(c);
  size_t available = SIZE_MAX;
  if (!asked.given && c->driver->free_bytes && !c->driver->free_bytes(&available)) return false;
  *size = asked.given ? asked.value : available / 2 < DEFAULT_SIZE ? available / 2 : DEFAULT_SIZE;
  return true;
}

static void explain_no_memory(const wh_call *c, size_t size) {
  size_t available = 0;
  char reason[64] = "it has less free";
  if (size > WH_LARGEST_HEAP) {
    snprintf(reason, sizeof reason, "a heap can be at most %s", wh_bytes_text(WH_LARGEST_HEAP).text);
  } else if (c->driver->free_bytes && c->driver->free_bytes(&available)) {
    snprintf(reason, sizeof reason, "it has %s free", wh_bytes_text(available).text);
  }
  wh_say("device %d cannot give a heap of %s%s%s: %s.", c->number, wh_bytes_text(size).text,
         wh_the_options.heap_size.given ? " (heap_size in WARPHEAP_OPTIONS)" : "",
         wh_has_shadow(&c->device->watch.settings) ? ", and over half as much again for checking it" : "", reason);
  if (wh_the_options.heap_size.given) wh_stop();
}

static void start_generation(wh_device *d) {
  wh_heap *heap = &d->arena.heap;
  heap->counting = wh_the_options.count.given ? wh_the_options.count.value != 0 : wh_is_wanted(WH_WANTS_COUNTS);
  bool is_plain =
      heap->block_bytes && !heap->counting && heap->level == WH_BASIC && !heap->tracing && !heap->injection.is_on;
  heap->fast_bytes = heap->counting || heap->watches_free || heap->counters ? 0 : heap->block_bytes;
  heap->profiled_fast_size = is_plain ? WH_PAGE + 1 : 0;
  heap->profiled_fast_bytes = is_plain && heap->counters ? heap->block_bytes : 0;
  heap->marked_fast_size = heap->counters ? 0 : heap->profiled_fast_size;
  heap->fast_size = heap->profile_mode == WH_NO_PROFILE ? heap->profiled_fast_size : 0;
  heap->marks_wanted = (heap->profile_mode == WH_COVERAGE ? WH_MALLOC_SITE_ : 0) |
                       (heap->profile_mode != WH_NO_PROFILE ? WH_FREE_SITE_ : 0);
  heap->log = d->watch.device_log;
  heap->log_is_copied = d->watch.log != &d->watch.journal->log;
  memset(d->watch.log->first, 0, sizeof d->watch.log->first);
  d->generation++;
}

/* Between the driver's begin and end. */
static wh_status create(const wh_call *c) {
  size_t size = 0;
  if (!chosen_size(c, &size)) return WH_ERROR_DEVICE;
  wh_arena *arena = &c->device->arena;
  wh_watch *watch = &c->device->watch;
  if (!watch->journal) {
    wh_settings settings = wh_chosen_settings();
    wh_open_journal(watch, c->number, &settings);
    c->device->recorder = wh_new_recorder(settings.profile_mode);
  }
  wh_status status = wh_arena_create(arena, c->driver, size, &watch->settings);
  while (status == WH_ERROR_NO_MEMORY && !asked_size(c).given && size)
    status = wh_arena_create(arena, c->driver, size /= 2, &watch->settings);
  if (status == WH_OK && !(wh_map_log(watch, c->driver) && wh_restore_checks(watch, arena, c->driver))) {
    wh_arena_destroy(arena, c->driver);
    status = WH_ERROR_DEVICE;
  }
  if (status == WH_ERROR_NO_MEMORY) {
    explain_no_memory(c, size);
  } else if (status != WH_OK) {
    wh_say("cannot set up the heap on device %d: %s", c->number, c->driver->last_error());
  } else {
    if (c->device->recorder) wh_record_new_heap(c->device->recorder);
    start_generation(c->device);
    wh_note_heap(c->device);
  }
  return status;
}

static wh_status in_driver(const wh_call *c, wh_status (*work)(const wh_call *c)) {
  if (!c->driver->begin()) return WH_ERROR_DEVICE;
  wh_status status = work(c);
  c->driver->end();
  return status;
}

/* Every module of the back end learns of the heap, since one may launch another's kernel. */
static wh_status publish(const wh_call *c) {
  wh_status status = WH_OK;
  for (wh_module *module = wh_modules; module; module = module->next) {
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

/* Where a kernel recurses or calls through a pointer, no tool sizes its stack, and the heap's calls would come out of
 * what the program counts on. A capture allows no wait, so that is left to its graph's launch. */
static void reserve_stacks(const wh_call *c, const wh_launch *launch) {
  const wh_driver *driver = c->driver;
  wh_option *reserve = &c->device->stack_reserve;
  if (reserve->given || !driver->grow_stacks || (launch && driver->is_captured && driver->is_captured(launch))) return;
  size_t bytes = wh_the_options.stack_reserve.given ? wh_the_options.stack_reserve.value : WH_STACK_RESERVE;
  reserve->given = true;
  if (!bytes || driver->grow_stacks(bytes)) {
    reserve->value = bytes;
  } else {
    wh_say("device %d cannot add %s to each thread's stack (%s). A kernel that recurses may overflow it.", c->number,
           wh_bytes_text(bytes).text, driver->last_error());
  }
}

static wh_status prepare(const wh_call *c) {
  wh_status status = c->device->arena.memory ? WH_OK : in_driver(c, create);
  return status == WH_OK ? publish(c) : status;
}

static wh_status destroy(const wh_call *c) {
  wh_arena_destroy(&c->device->arena, c->driver);
  return WH_OK;
}

static wh_status unmap(const wh_call *c) {
  wh_unmap_log(&c->device->watch, c->driver);
  return WH_OK;
}

static wh_status empty(const wh_call *c) {
  start_generation(c->device);
  wh_device *d = c->device;
  return wh_arena_empty(&d->arena, c->driver) && wh_record_reset(d->recorder, &d->watch, &d->arena, c->driver)
             ? WH_OK
             : WH_ERROR_DEVICE;
}

/* Fills `stats`, or without it runs the checker. */
static wh_status inspect(const wh_call *c, wh_stats *stats) {
  if (!c->driver->begin()) return WH_ERROR_DEVICE;
  wh_status status = WH_ERROR_DEVICE;
  wh_view view;
  if (wh_view_open(&view, &c->device->arena, c->driver)) {
    if (!stats) {
      status = wh_view_check(&view);
    } else if (wh_view_stats(&view, stats)) {
      status = WH_OK;
    }
    wh_view_close(&view);
  }
  c->driver->end();
  return status;
}

static bool enter_when_idle(wh_call *c, wh_module *module) {
  if (module->driver->synchronize()) return enter(c, module);
  wh_runtime_report(module);
  return false;
}

void wh_runtime_attach(wh_module *module) {
  pthread_mutex_lock(&wh_lock);
  attach(module);
  pthread_mutex_unlock(&wh_lock);
}

wh_status wh_runtime_prepare(wh_module *module, wh_launch *launch) {
  wh_call c;
  if (!enter(&c, module)) return WH_ERROR_DEVICE;
  wh_status status = prepare(&c);
  if (status == WH_OK) reserve_stacks(&c, launch);
  if (status != WH_OK || !c.device->arena.heap.checks) return leave(status);
  wh_note_launch(c.device);
  uint32_t tag = launch && launch->kernel ? wh_tag_launch(&c.device->watch, c.driver, launch) : WH_NO_TAG;
  if (launch && c.device->recorder) wh_record_launch(c.device->recorder, tag);
  return leave(WH_OK);
}

wh_status wh_enter_idle_heap(wh_call *call, wh_module *module) {
  if (!enter_when_idle(call, module)) return WH_ERROR_DEVICE;
  wh_status status = prepare(call);
  return status == WH_OK ? WH_OK : leave(status);
}

void wh_runtime_forget(wh_module *module) {
  wh_call c;
  if (!enter(&c, module)) return;
  if (c.device->arena.memory) {
    leave(WH_OK);
    module->driver->synchronize();
    if (!enter(&c, module)) return;
    if (!wh_census_of(&c, WH_AT_DESTROY)) c.device->watch.journal->missed_an_end = true;
    wh_sample_device(&c, true);
    /* The reset frees both even if a fault keeps us from doing so. */
    if (in_driver(&c, destroy) != WH_OK) wh_arena_abandon(&c.device->arena);
  }
  if (c.device->watch.log && in_driver(&c, unmap) != WH_OK) wh_unmap_log(&c.device->watch, nullptr);
  c.device->limit.given = false;
  c.device->stack_reserve = (wh_option){};
  leave(WH_OK);
}

size_t wh_runtime_stack_reserve(wh_module *module) {
  wh_call c;
  if (!enter(&c, module)) return 0;
  size_t bytes = c.device->stack_reserve.value;
  leave(WH_OK);
  return bytes;
}

static wh_status resize(const wh_call *c, size_t bytes) {
  wh_arena *arena = &c->device->arena;
  if (wh_the_options.heap_size.given || (arena->memory && arena->size == bytes)) return prepare(c);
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
    wh_census_of(c, WH_AT_RESET);
    wh_sample_device(c, true);
    in_driver(c, destroy);
  }
  wh_option before = c->device->limit;
  c->device->limit = (wh_option){.given = true, .value = bytes};
  wh_status status = prepare(c);
  if (status != WH_OK) c->device->limit = before;
  if (status == WH_OK) reserve_stacks(c, nullptr);
  return status;
}

wh_status wh_runtime_set_size(wh_module *module, size_t bytes) {
  wh_call c;
  return enter_when_idle(&c, module) ? leave(resize(&c, bytes)) : WH_ERROR_DEVICE;
}

wh_status wh_runtime_get_size(wh_module *module, size_t *bytes) {
  wh_call c;
  if (!enter(&c, module)) return WH_ERROR_DEVICE;
  *bytes = c.device->arena.size;
  return leave(c.device->arena.memory || chosen_size(&c, bytes) ? WH_OK : WH_ERROR_DEVICE);
}

wh_status wh_runtime_reset(wh_module *module) {
  wh_call c;
  if (!enter_when_idle(&c, module)) return WH_ERROR_DEVICE;
  wh_census_of(&c, WH_AT_RESET);
  if (c.device->recorder && c.device->recorder->is_behind)
    wh_sample_device(&c, wh_wants_snapshot(c.device->recorder, &c.device->watch));
  wh_status status = c.device->arena.memory ? in_driver(&c, empty) : WH_OK;
  return leave(status == WH_OK ? prepare(&c) : status);
}

wh_status wh_runtime_stats(wh_module *module, wh_stats *stats) {
  wh_call c;
  wh_status status = wh_enter_idle_heap(&c, module);
  return status == WH_OK ? leave(inspect(&c, stats)) : status;
}

wh_status wh_runtime_check(wh_module *module) { return wh_runtime_stats(module, nullptr); }
