/* The commands that read profiles. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/summary.h"
#include "runtime/clock.h"
#include "runtime/output.h"
#include "runtime/text.h"

/* A terminal gets one line that changes, and a log a line now and then. `*shown_at` starts as the time that the work
 * began. */
static bool show_progress(int done, int all, int64_t *shown_at) {
  bool is_terminal = isatty(STDERR_FILENO);
  if (wh_nanoseconds() - *shown_at < (is_terminal ? 250000000 : 5000000000)) return false;
  *shown_at = wh_nanoseconds();
  fprintf(stderr, "warpheap: merged %d of %d files%s", done, all, is_terminal ? "\r" : "\n");
  return is_terminal;
}

/* One file is in memory at a time. Ends the process if one is refused. */
static wh_profile *read_profiles(char *const *paths, int number) {
  if (!number) wh_refuse("a profile is needed", "");
  wh_profile *profile = wh_new_profile(WH_NO_PROFILE);
  int64_t shown_at = wh_nanoseconds();
  bool has_line = false;
  for (int n = 0; n < number; n++) {
    if (!wh_merge_file(profile, paths[n])) exit(WH_STATUS_TROUBLE);
    has_line |= show_progress(n + 1, number, &shown_at);
  }
  if (has_line) fputs("\033[K", stderr);
  return profile;
}

static size_t rows_wanted(const wh_arguments *given) {
  char *end = nullptr;
  size_t top = given->top ? strtoul(given->top, &end, 10) : 20;
  if (end && (*end || !isdigit((unsigned char)*given->top))) wh_refuse("--top needs a number, not", given->top);
  return top ? top : SIZE_MAX;
}

static int status_of_printing(bool was_printed) {
  if (was_printed && fflush(stdout) == 0) return EXIT_SUCCESS;
  wh_say("cannot write to the standard output: %s", strerror(errno));
  return WH_STATUS_TROUBLE;
}

int wh_report_tool(const wh_arguments *given) {
  size_t top = rows_wanted(given);
  wh_profile *profile = read_profiles(given->rest, given->rest_number);
  wh_summary summary = wh_summarise(profile);
  int status = status_of_printing(given->as_json ? wh_write_profile_json(stdout, &summary)
                                                 : wh_print_profile(stdout, &summary, top));
  wh_release_summary(&summary);
  wh_free_profile(profile);
  return status;
}

int wh_diff_tool(const wh_arguments *given) {
  size_t top = rows_wanted(given);
  if (given->rest_number != 2) wh_refuse("diff needs two profiles", "");
  wh_profile *profiles[] = {read_profiles(given->rest, 1), read_profiles(given->rest + 1, 1)};
  if (profiles[0]->mode != profiles[1]->mode) wh_refuse("diff needs profiles of one mode, but only one has counts", "");
  wh_summary before = wh_summarise(profiles[0]);
  wh_summary after = wh_summarise(profiles[1]);
  size_t number = 0;
  wh_change *changes = wh_compare_summaries(&before, &after, &number);
  int status = status_of_printing(given->as_json ? wh_write_changes_json(stdout, changes, number, after.has_counts)
                                                 : wh_print_changes(stdout, changes, number, after.has_counts, top));
  free(changes);
  wh_release_summary(&before);
  wh_release_summary(&after);
  wh_free_profile(profiles[0]);
  wh_free_profile(profiles[1]);
  return status;
}

int wh_merge_tool(const wh_arguments *given) {
  if (!given->output) wh_refuse("merge needs -o FILE", "");
  if (!wh_can_write(given->output)) return WH_STATUS_TROUBLE;
  wh_profile *profile = read_profiles(given->rest, given->rest_number);
  bool saved = wh_save_profile(profile, given->output);
  wh_free_profile(profile);
  return saved ? EXIT_SUCCESS : WH_STATUS_TROUBLE;
}

static const struct format {
  const char *name, *suffix;
  bool (*write)(FILE *stream, const wh_summary *summary);
} formats[] = {{"html", ".html", wh_export_html},
               {"pprof", ".pb.gz", wh_export_pprof},
               {"lcov", ".info", wh_export_lcov},
               {"perfetto", ".json", wh_export_perfetto}};

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

static const struct format *format_wanted(const wh_arguments *given) {
  for (const struct format *format = formats; format < formats + sizeof formats / sizeof *formats; format++) {
    if (given->format ? strcasecmp(given->format, format->name) == 0
                      : given->output && ends_with(given->output, format->suffix))
      return format;
  }
  wh_refuse(given->format ? "--format needs html, pprof, lcov or perfetto, not"
                          : "export needs --format html, pprof, lcov or perfetto",
            given->format ? given->format : "");
}

int wh_export_tool(const wh_arguments *given) {
  const struct format *format = format_wanted(given);
  if (format->write == wh_export_pprof && !given->output && isatty(STDOUT_FILENO))
    wh_refuse("pprof's format is not text, so it needs", "-o FILE");
  for (int n = 0; given->output && n < given->rest_number; n++) {
    if (wh_are_one_file(given->output, given->rest[n]))
      wh_refuse("the output would replace the profile", given->output);
  }
  wh_profile *profile = read_profiles(given->rest, given->rest_number);
  if (format->write == wh_export_perfetto && profile->mode != WH_COUNTS)
    wh_refuse("a trace needs a timeline, which only the mode counts has", "");
  wh_summary summary = wh_summarise(profile);
  wh_output out;
  int status = !given->output ? status_of_printing(format->write(stdout, &summary))
               : wh_open_output(&out, given->output) && wh_finish_output(&out, format->write(out.stream, &summary))
                   ? EXIT_SUCCESS
                   : WH_STATUS_TROUBLE;
  wh_release_summary(&summary);
  wh_free_profile(profile);
  return status;
}
