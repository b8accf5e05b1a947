/* When the host looks at what kernels recorded: at waits, on request, and as the process ends. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/report.h"
#include "runtime/state.h"

static pid_t owner; /* a forked child must not repeat its parent's messages, or write its profile */
static bool is_exiting, has_exit_handler;

__attribute__((constructor)) static void start(void) { owner = getpid(); }

static const wh_driver *any_driver(wh_back_end back_end) {
  for (const wh_module *module = wh_modules; module; module = module->next) {
    if (module->driver->devices_of == back_end) return module->driver;
  }
  return nullptr;
}

bool wh_census_of(const wh_call *call, wh_occasion occasion) {
  if (!call->device->arena.heap.tallies_findings) return true;
  if (!call->driver->begin()) return false;
  bool taken = wh_record_census(&call->device->watch, &call->device->arena, call->driver, occasion);
  call->driver->end();
  return taken;
}

void wh_tell(const wh_call *call, bool may_copy) {
  wh_arena *arena = &call->device->arena;
  wh_watch *watch = &call->device->watch;
  if (!watch->log) return;
  wh_pull_log(watch);
  if (!arena->memory) return;
  bool is_first_null = watch->log->first[WH_FAULT_OUT_OF_MEMORY].recorded && !arena->reported[WH_FAULT_OUT_OF_MEMORY];
  if (is_first_null && may_copy && !watch->journal->shortage.taken_at) wh_census_of(call, WH_AT_NULL);
  wh_report_faults(arena, watch->log, call->number, call->driver, may_copy, watch->is_file);
}

void wh_for_each_device(void (*work)(const wh_call *call)) {
  if (getpid() != owner) return;
  for (int back_end = 0; back_end < WH_BACK_ENDS; back_end++) {
    for (int n = 0; n < WH_MAX_DEVICES; n++) {
      wh_call call = {nullptr, any_driver((wh_back_end)back_end), n, &wh_devices[back_end][n]};
      if (call.device->watch.journal) work(&call);
    }
  }
}

static void tell_without_copying(const wh_call *call) { wh_tell(call, false); }

void wh_lose_heap(wh_device *device) {
  if (device->arena.memory && device->watch.is_stale) device->watch.journal->missed_an_end = true;
  wh_arena_abandon(&device->arena);
}

/* Only checks are worth waiting for kernels, or changing the device. */
static void look_for_the_last_time(const wh_call *call) {
  const wh_driver *driver = call->driver;
  const wh_arena *arena = &call->device->arena;
  int current = -1;
  bool usable = driver && arena->memory && driver->current_device(&current);
  bool moves = usable && current != call->number;
  if (!usable || !arena->heap.checks || (moves && !driver->use_device(call->number))) {
    wh_tell(call, usable && !moves);
    return;
  }
  bool is_idle =
      (!driver->still_holds || driver->still_holds(arena->memory, call->device->watch.log)) && driver->synchronize();
  wh_tell(call, is_idle);
  if (is_idle) wh_census_of(call, WH_AT_EXIT);
  if (is_idle) wh_sample_device(call, true);
  if (moves) driver->use_device(current);
}

/* Registered after the vendor's runtime has started, so it runs while that still works. */
static void at_exit(void) {
  pthread_mutex_lock(&wh_lock);
  is_exiting = true;
  has_exit_handler = false;
  wh_for_each_device(look_for_the_last_time);
  pthread_mutex_unlock(&wh_lock);
}

/* A launch from a static destructor registers the handler again, which then runs after that destructor. Until then the
 * last census stands, since the vendor's runtime may have gone. */
void wh_note_launch(wh_device *device) {
  wh_journal *journal = device->watch.journal;
  device->watch.is_stale = true;
  if (!is_exiting) journal->censuses[journal->current].is_final = false;
  if (!has_exit_handler && (!is_exiting || device->arena.heap.checks)) has_exit_handler = atexit(at_exit) == 0;
}

static void answer_request(const wh_call *call) {
  wh_journal *journal = call->device->watch.journal;
  uint32_t requests = __atomic_load_n(&journal->requests, __ATOMIC_RELAXED);
  if (call->device->watch.log != &journal->log) wh_pull_log(&call->device->watch);
  if (requests == journal->answers) return;
  if (call->driver && call->device->arena.memory && call->driver->use_device(call->number)) {
    wh_census_of(call, WH_MEANWHILE);
    wh_sample_device(call, true);
  }
  wh_save_for_job();
  __atomic_store_n(&journal->answers, requests, __ATOMIC_RELEASE);
}

static void *listen_for_requests(void *unused) {
  for (bool goes_on = true; goes_on;) {
    usleep(50000);
    pthread_mutex_lock(&wh_lock);
    goes_on = !is_exiting;
    if (goes_on) wh_for_each_device(answer_request);
    pthread_mutex_unlock(&wh_lock);
  }
  return unused;
}

static void lock(void) { pthread_mutex_lock(&wh_lock); }
static void unlock(void) { pthread_mutex_unlock(&wh_lock); }

void wh_note_heap(wh_device *device) {
  static pid_t listening;
  owner = getpid();
  wh_note_launch(device);
  if (!device->watch.is_file || listening == owner) return;
  if (!listening) pthread_atfork(lock, unlock, unlock);
  listening = owner;
  /* The thread takes none of the program's signals. */
  sigset_t all;
  sigset_t earlier;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  if (pthread_create(&thread, nullptr, listen_for_requests, nullptr) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

void wh_runtime_report(wh_module *module) {
  wh_call call = {module, module->driver, 0, nullptr};
  if (!call.driver->current_device(&call.number) || call.number >= WH_MAX_DEVICES) return;
  call.device = &wh_devices[call.driver->devices_of][call.number];
  const wh_watch *watch = &call.device->watch;
  lock();
  wh_tell(&call, true);
  /* For a report after a crash. */
  if (watch->is_file && watch->is_stale && !is_exiting && call.device->arena.heap.checks && getpid() == owner &&
      wh_is_affordable(watch, watch->census_time))
    wh_census_of(&call, WH_MEANWHILE);
  if (call.device->recorder && !is_exiting && getpid() == owner) wh_profile_after_wait(&call);
  unlock();
}

void wh_runtime_report_abort(void) {
  /* This thread may hold the lock itself. */
  for (int tries = 0; tries < 1000; tries++, usleep(1000)) {
    if (pthread_mutex_trylock(&wh_lock) != 0) continue;
    wh_for_each_device(tell_without_copying);
    if (getpid() == owner) wh_save_profiles();
    unlock();
    return;
  }
}

/* The last module of a back end takes the way to its heaps along, and a log in the vendor's memory. */
static void leave_device(const wh_call *call) {
  wh_watch *watch = &call->device->watch;
  if (watch->is_stale && call->device->arena.heap.checks) {
    look_for_the_last_time(call);
  } else {
    wh_tell(call, false);
  }
  if (!watch->log || watch->log == &watch->journal->log) return;
  wh_arena_abandon(&call->device->arena);
  if (!watch->log_stays) wh_unmap_log(watch, nullptr);
}

void wh_runtime_detach(wh_module *module) {
  lock();
  wh_for_each_device(tell_without_copying); /* at exit, this follows the kernels that static destructors launch */
  for (wh_module **link = &wh_modules; *link; link = &(*link)->next) {
    if (*link != module) continue;
    *link = module->next;
    break;
  }
  wh_back_end back_end = module->driver->devices_of;
  for (int n = 0; module->attached && getpid() == owner && !any_driver(back_end) && n < WH_MAX_DEVICES; n++) {
    wh_call call = {module, module->driver, n, &wh_devices[back_end][n]};
    if (call.device->watch.journal) leave_device(&call);
  }
  module->attached = false;
  unlock();
}

static void print_own_report(const wh_call *call) {
  wh_watch *watch = &call->device->watch;
  wh_pull_log(watch);
  if (watch->is_file || !watch->settings.reports) return;
  wh_report report;
  wh_read_report(&report, watch->journal, wh_the_suppressions);
  wh_print_report(stderr, &report, false);
  wh_print_summary(stderr, &report, 1);
  wh_release_report(&report);
}

/* After every module's destructors, since they depend on this library. */
__attribute__((destructor)) static void finish(void) {
  lock();
  wh_for_each_device(print_own_report);
  wh_read_options_at_exit();
  if (getpid() == owner) wh_save_profiles();
  unlock();
}
