/* When the process's profile is sampled and written. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/clock.h"
#include "runtime/output.h"
#include "runtime/state.h"
#include "runtime/static_sites.h"
#include "runtime/text.h"

static char folder[PATH_MAX]; /* where the program began, which a relative name is from */

__attribute__((constructor)) static void remember_folder(void) {
  if (!getcwd(folder, sizeof folder)) strcpy(folder, ".");
}

wh_profile_mode wh_chosen_mode(void) {
  const wh_options *options = &wh_the_options;
  if (options->profile_mode.given) return (wh_profile_mode)options->profile_mode.value;
  return options->profile.given || wh_is_wanted(WH_WANTS_PROFILE) ? WH_COUNTS : WH_NO_PROFILE;
}

/* Whether the options ask for a file. Under `warpheap run`, a mode alone asks only for the job's copy. */
static bool writes_at_exit(void) {
  return wh_chosen_mode() != WH_NO_PROFILE &&
         (wh_the_options.profile.given ||
          (wh_the_options.profile_mode.given && !wh_journal_folder() && !wh_is_wanted(WH_WANTS_PROFILE)));
}

static bool find_path(char path[PATH_MAX]) {
  const wh_option *option = &wh_the_options.profile;
  char *name = wh_or_abort(option->given ? strndup(option->text, option->value) : strdup("warpheap-%h-%p.whprof"));
  char expanded[PATH_MAX];
  bool found = wh_expand_name(expanded, name, getpid(), wh_own_rank());
  free(name);
  if (!found) return false;
  if (snprintf(path, PATH_MAX, "%s%s%s", *expanded == '/' ? "" : folder, *expanded == '/' ? "" : "/", expanded) <
      PATH_MAX)
    return true;
  wh_say("cannot write %s: %s", expanded, strerror(ENAMETOOLONG));
  return false;
}

bool wh_profile_can_be_written(void) {
  char path[PATH_MAX];
  return !writes_at_exit() || (find_path(path) && wh_can_write(path));
}

static bool save(const char *path) {
  wh_profile *profile = wh_new_profile(wh_chosen_mode());
  bool is_whole = true;
  for (int n = 0; n < WH_BACK_ENDS * WH_MAX_DEVICES; n++) {
    wh_device *device = &wh_devices[n / WH_MAX_DEVICES][n % WH_MAX_DEVICES];
    if (!device->recorder || device->watch.journal->pid != getpid()) continue;
    wh_pull_log(&device->watch);
    is_whole = is_whole && wh_add_recorded(profile, device->recorder, &device->watch);
  }
  profile->totals[WH_RUN_NUMBER] = 1;
  profile->totals[WH_UNFINISHED_NUMBER] = profile->totals[WH_UNFINISHED_NUMBER] != 0;
  wh_add_static_sites(profile);
  wh_name_functions(profile);
  bool saved = is_whole && wh_save_profile(profile, path);
  wh_free_profile(profile);
  return saved;
}

/* The command merges these, so they outlive a crash. */
void wh_save_for_job(void) {
  const char *job = wh_journal_folder();
  char path[PATH_MAX];
  if (!job || wh_chosen_mode() == WH_NO_PROFILE) return;
  snprintf(path, sizeof path, "%s/%d.%ld" WH_JOURNAL_PROFILE, job, (int)getpid(), wh_own_rank());
  save(path);
}

void wh_save_profiles(void) {
  char path[PATH_MAX];
  wh_save_for_job();
  if (writes_at_exit() && find_path(path)) save(path);
}

bool wh_sample_device(const wh_call *call, bool is_whole) {
  wh_device *device = call->device;
  if (!device->recorder || !device->arena.memory) return true;
  if (!call->driver->begin()) return false;
  wh_pull_log(&device->watch);
  bool sampled = wh_sample_heap(device->recorder, &device->watch, &device->arena, call->driver, is_whole);
  call->driver->end();
  return sampled;
}

void wh_profile_after_wait(const wh_call *call) {
  wh_recorder *recorder = call->device->recorder;
  bool is_whole = wh_wants_snapshot(recorder, &call->device->watch);
  if (!is_whole && !wh_wants_sample(recorder)) return;
  bool sampled = wh_sample_device(call, is_whole);
  int64_t start = wh_nanoseconds();
  /* A program whose kernel has faulted may not live to its exit. */
  if (!sampled && !recorder->has_failed) wh_save_profiles();
  if (sampled && is_whole) wh_save_for_job();
  recorder->has_failed = !sampled;
  recorder->snapshot_time += wh_nanoseconds() - start;
}

static void sample_wholly(const wh_call *call) {
  int current = 0;
  if (!call->driver || !call->device->arena.memory || !call->driver->current_device(&current) ||
      !call->driver->use_device(call->number))
    return;
  wh_sample_device(call, true);
  call->driver->use_device(current);
}

wh_status wh_runtime_write_profile(wh_module *module, const char *name) {
  wh_call call;
  char path[PATH_MAX];
  /* After a fault, the last snapshot is what there is. */
  if (wh_enter_idle_heap(&call, module) != WH_OK) pthread_mutex_lock(&wh_lock);
  wh_status status = WH_ERROR_UNCHECKED;
  if (wh_chosen_mode() != WH_NO_PROFILE) {
    wh_for_each_device(sample_wholly);
    bool is_named = name ? wh_expand_name(path, name, getpid(), wh_own_rank()) : find_path(path);
    status = is_named && save(path) ? WH_OK : WH_ERROR_FILE;
  }
  pthread_mutex_unlock(&wh_lock);
  return status;
}
