/* `warpheap run` and `warpheap peek`. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/child.h"
#include "runtime/options.h"
#include "runtime/output.h"
#include "runtime/text.h"

/* Where the results go. A bad path is refused before the job. */
typedef struct results {
  char json[PATH_MAX], profile[PATH_MAX];
} results;

/* Each rank may run a command of its own. */
static void name_result(char path[PATH_MAX], const char *name, bool tells_ranks_apart) {
  bool adds_rank = !tells_ranks_apart && wh_own_rank() >= 0 && !wh_is_stream(name);
  snprintf(path, PATH_MAX, adds_rank ? "%s.%ld" : "%s", name, wh_own_rank());
}

static results plan_results(const wh_arguments *given) {
  results planned = {"", ""};
  char path[PATH_MAX];
  if (given->json_file) name_result(planned.json, given->json_file, false);
  if (given->profile)
    name_result(planned.profile, given->profile, strstr(given->profile, "%p") || strstr(given->profile, "%r"));
  if ((given->json_file && !wh_can_write(planned.json)) ||
      (given->profile && !(wh_expand_name(path, planned.profile, getpid(), wh_own_rank()) && wh_can_write(path))))
    exit(WH_STATUS_TROUBLE);
  return planned;
}

/* `status` is as for wh_write_json. */
static bool write_results(const results *planned, const wh_job *job, const int *status) {
  bool written = !*planned->profile || wh_save_job_profiles(job, planned->profile);
  wh_output out;
  if (!*planned->json) return written;
  return wh_open_output(&out, planned->json) && wh_finish_output(&out, wh_write_json(out.stream, job, status)) &&
         written;
}

/* The command's own option comes first, then WARPHEAP_OPTIONS, then the command's default, which may be NULL. */
static void set_option(const char *name, const char *value, const wh_option *earlier_option, const char *otherwise) {
  if (!value && (earlier_option->given || !otherwise)) return;
  const char *earlier = getenv("WARPHEAP_OPTIONS");
  char *text = nullptr;
  if (asprintf(&text, "%s:%s=%s", earlier ? earlier : "", name, value ? value : otherwise) < 0) exit(WH_STATUS_TROUBLE);
  setenv("WARPHEAP_OPTIONS", text + !earlier, 1);
  free(text);
}

static void set_options(const wh_arguments *given, const wh_options *options) {
  const char *mode = given->profile_mode;
  if (given->level && wh_word_index(wh_level_names, WH_FULL + 1, given->level, strlen(given->level)) < 0)
    wh_refuse("--check needs basic, leaks or full, not", given->level);
  int chosen = mode                          ? wh_word_index(wh_mode_names, WH_PROFILE_MODES, mode, strlen(mode))
               : options->profile_mode.given ? (int)options->profile_mode.value
                                             : WH_COUNTS;
  if (chosen < 0) wh_refuse("--profile-mode needs counts, coverage or off, not", mode);
  if (chosen == WH_NO_PROFILE && given->profile) wh_refuse("--profile needs a mode that is not", "off");
  set_option("check", given->level, &options->check, "full");
  set_option("profile_mode", mode, &options->profile_mode, given->profile || given->json_file ? "counts" : nullptr);
}

static bool create_job(wh_job *job, const char *suppressions, const wh_options *options) {
  char named[PATH_MAX];
  if (!suppressions && options->suppressions.given) {
    snprintf(named, sizeof named, "%.*s", (int)options->suppressions.value, options->suppressions.text);
    suppressions = named;
  }
  size_t length = 0;
  char *text = suppressions ? wh_read_small_file(suppressions, &length) : nullptr;
  wh_suppressions *rules = text ? wh_read_suppressions(text, length, suppressions) : nullptr;
  bool created = (!suppressions || rules) && wh_create_job(job, text, length);
  wh_free_suppressions(rules);
  free(text);
  return created && setenv(WH_JOURNAL_VARIABLE, job->folder, 1) == 0;
}

int wh_run(const wh_arguments *given) {
  wh_options options = {};
  wh_job job;
  if (!given->rest_number) wh_refuse("run needs a program", "");
  if (!wh_read_options(&options)) return WH_STATUS_TROUBLE;
  set_options(given, &options);
  results planned = plan_results(given);
  if (!create_job(&job, given->suppressions, &options)) return WH_STATUS_TROUBLE;
  int status = 0;
  if (!wh_run_child(given->rest, &job, &status)) {
    wh_remove_job(&job);
    wh_end_like(status);
  }

  wh_read_job(&job, false);
  bool checked = write_results(&planned, &job, &status) && job.processes && !job.unreadable;
  wh_remove_job(&job);
  for (size_t n = 0; n < job.count; n++) wh_print_report(stderr, &job.reports[n], false);
  wh_print_summary(stderr, job.reports, job.count);
  if (!job.processes) {
    wh_say("nothing was checked: %s started no process that is linked with warpheap.", *given->rest);
  } else if (!job.count && !job.unreadable) {
    wh_say("nothing was checked: no kernel ran on a device.");
  }
  if (wh_job_has_findings(&job)) status = W_EXITCODE(WH_STATUS_FINDINGS, 0);
  wh_close_job(&job);
  wh_end_like(checked || status ? status : W_EXITCODE(WH_STATUS_TROUBLE, 0));
}

int wh_peek(const wh_arguments *given) {
  char *end = nullptr;
  long pid = given->rest_number ? strtol(*given->rest, &end, 10) : 0;
  if (end && (*end || pid <= 0 || given->rest[1]))
    wh_refuse("peek needs one process id, not", given->rest[given->rest[1] != nullptr]);
  wh_job job;
  if (!wh_find_job(&job, pid)) return WH_STATUS_TROUBLE;
  results planned = plan_results(given);
  wh_read_job(&job, true);
  for (size_t n = 0; n < job.count; n++) wh_print_report(stdout, &job.reports[n], true);
  wh_print_summary(stdout, job.reports, job.count);
  fflush(stdout);
  if (!job.count) wh_say("the job has no heap yet.");
  bool written = write_results(&planned, &job, nullptr);
  int status = wh_job_has_findings(&job) ? WH_STATUS_FINDINGS : written ? EXIT_SUCCESS : WH_STATUS_TROUBLE;
  wh_close_job(&job);
  return status;
}
