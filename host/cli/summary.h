/* A profile as people see it, and the formats that it is shown in. */
#ifndef WH_CLI_SUMMARY_H
#define WH_CLI_SUMMARY_H

#include "profile/profile.h"

typedef struct wh_entries {
  wh_entry **items;
  size_t number;
} wh_entries;

typedef struct wh_summary {
  const wh_profile *profile;
  bool has_counts;
  wh_entries of_kind[WH_ENTRY_KIND_NUMBER]; /* the highest peak first, then the most bytes */
  uint64_t sums[WH_COUNTER_NUMBER];         /* over the allocation sites */
  uint64_t needed_size;                     /* of the heap; zero without counts */
} wh_summary;

/* A static site whose label is not a literal is left out once the labels that it ran with are known. */
wh_summary wh_summarise(const wh_profile *profile);
void wh_release_summary(wh_summary *summary);

static inline uint64_t wh_count(const wh_summary *summary, const wh_entry *entry, wh_counter counter) {
  return wh_counter_of(summary->profile, entry, counter);
}

typedef struct wh_name {
  char text[WH_LONGEST_TEXT + 1];
} wh_name;

/* Valid UTF-8 that cannot steer a terminal or begin a line. */
wh_name wh_printable(const char *text);

/* One site in two profiles. Where one lacks it, its counters are zero. */
typedef struct wh_change {
  const wh_identity *is;
  uint64_t before[WH_FIRST_BIN], after[WH_FIRST_BIN];
} wh_change;

/* The sites that differ, those that grew most first. The caller frees them. */
wh_change *wh_compare_summaries(const wh_summary *before, const wh_summary *after, size_t *number);

/* ---- Each returns whether it could write. `top` is a number of rows. ---- */

/* tables.c */
bool wh_print_profile(FILE *stream, const wh_summary *summary, size_t top);
bool wh_print_changes(FILE *stream, const wh_change *changes, size_t number, bool has_counts, size_t top);

/* profile_json.c */
bool wh_write_profile_json(FILE *stream, const wh_summary *summary);
bool wh_write_changes_json(FILE *stream, const wh_change *changes, size_t number, bool has_counts);

/* In files of their own. */
bool wh_export_html(FILE *stream, const wh_summary *summary);
bool wh_export_lcov(FILE *stream, const wh_summary *summary);
bool wh_export_perfetto(FILE *stream, const wh_summary *summary);
bool wh_export_pprof(FILE *stream, const wh_summary *summary);

#endif
