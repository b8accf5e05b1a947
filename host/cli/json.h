/* What the command's JSON writers share. */
#ifndef WH_CLI_JSON_H
#define WH_CLI_JSON_H

#include <jansson.h>

#include "cli/summary.h"
#include "runtime/text.h"

static inline json_t *wh_text_or_null(const char *text) {
  char clean[WH_LONGEST_TEXT + 1];
  wh_clean_text(clean, sizeof clean, text, false);
  return *text ? json_string(clean) : json_null();
}

static inline json_t *wh_number_if(bool is_known, uint64_t value) {
  return !is_known ? json_null() : value > INT64_MAX ? json_real((double)value) : json_integer((json_int_t)value);
}

static inline json_t *wh_number(uint64_t value) { return wh_number_if(true, value); }

/* Takes `value` over. */
static inline bool wh_dump_json(FILE *stream, json_t *value) {
  bool written = json_dumpf(value, stream, JSON_INDENT(2)) == 0 && fputc('\n', stream) != EOF;
  json_decref(value);
  return written;
}

/* profile_json.c. docs/profiling.md lists the fields. The first has only `sites`, `free_sites` and `kernels`. */
json_t *wh_entries_json(const wh_summary *summary);
json_t *wh_timeline_json(const wh_profile *profile);
json_t *wh_profile_json(const wh_summary *summary);

#endif
