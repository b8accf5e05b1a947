/* What the user's options and the program's own calls ask of its heaps. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/state.h"

wh_options wh_the_options;
wh_suppressions *wh_the_suppressions;
static bool has_options;
static unsigned wishes;

void wh_runtime_want(wh_wish wish) {
  pthread_mutex_lock(&wh_lock);
  wishes |= wish;
  pthread_mutex_unlock(&wh_lock);
}

bool wh_is_wanted(wh_wish wish) { return wishes & wish; }

[[noreturn]] void wh_stop(void) {
  pthread_mutex_unlock(&wh_lock);
  exit(EXIT_FAILURE);
}

void wh_read_options_at_exit(void) {
  const char *text = getenv("WARPHEAP_OPTIONS");
  char problem[1];
  if (!has_options && text && !wh_parse_options(text, &wh_the_options, problem, sizeof problem))
    wh_the_options = (wh_options){};
}

void wh_read_options_once(void) {
  if (has_options) return;
  has_options = true;
  if (!wh_read_options(&wh_the_options) || !wh_profile_can_be_written()) {
    wh_the_options = (wh_options){};
    wh_stop();
  }
  const wh_option *named = &wh_the_options.suppressions;
  const char *folder = wh_journal_folder();
  char path[PATH_MAX] = "";
  if (folder) snprintf(path, sizeof path, "%s/" WH_JOURNAL_SUPPRESSIONS, folder);
  if (access(path, F_OK) != 0) snprintf(path, sizeof path, "%.*s", (int)named->value, named->given ? named->text : "");
  if (*path && !(wh_the_suppressions = wh_load_suppressions(path))) wh_stop();
}

wh_settings wh_chosen_settings(void) {
  const wh_options *o = &wh_the_options;
  wh_settings settings = {
      .level = o->check.given                  ? (wh_level)o->check.value
               : wh_is_wanted(WH_WANTS_GUARDS) ? WH_FULL
               : wh_is_wanted(WH_WANTS_SITES)  ? WH_LEAKS
                                               : WH_BASIC,
      .profile_mode = wh_chosen_mode(),
      .tracing = o->trace.value != 0,
      .injection = {.nth = o->fail_nth.value, .rate = o->fail_rate.value, .seed = o->fail_seed.value}};
  if (o->fail_label.given) {
    char label[WH_LABEL_BYTES];
    snprintf(label, sizeof label, "%.*s", (int)o->fail_label.value, o->fail_label.text);
    settings.injection.label_hash = wh_label_hash(label, '\0');
    if (!o->fail_nth.given && !o->fail_rate.given) settings.injection.rate = UINT64_MAX;
  }
  settings.injection.is_on = settings.injection.nth || settings.injection.rate;
  settings.reports = wh_journal_folder() || (o->check.given && settings.level != WH_BASIC);
  settings.tallies = settings.reports || settings.level != WH_BASIC || settings.tracing || settings.injection.is_on;
  settings.checks = settings.tallies || settings.profile_mode != WH_NO_PROFILE;
  return settings;
}
