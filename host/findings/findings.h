/* Findings in words: read from journals, grouped, suppressed and printed. The runtime and the command share this. */
#ifndef WH_FINDINGS_FINDINGS_H
#define WH_FINDINGS_FINDINGS_H

#include <stdio.h>

#include "findings/journal.h"

/* A call. Text that is not known is empty; the rest is the program's, and may hold any byte. */
typedef struct wh_origin {
  char kernel[1024], label[WH_LABEL_BYTES], file[WH_PLACE_BYTES];
  unsigned line;
  bool is_known, has_thread;
  uint32_t block, thread;
} wh_origin;

typedef struct wh_finding {
  wh_kind kind;
  int64_t blocks, bytes;
  wh_origin allocated, called, earlier_free;
  uint64_t address, size; /* of one of them */
  int64_t offset;
} wh_finding;

/* The allocation if it is known, else the faulty call. */
static inline const wh_origin *wh_main_origin(const wh_finding *finding) {
  return finding->allocated.is_known ? &finding->allocated : &finding->called;
}

typedef struct wh_findings_list {
  size_t count;
  wh_finding *items;
} wh_findings_list;

typedef struct wh_suppressions wh_suppressions;

/* What one journal says. */
typedef struct wh_report {
  const wh_journal *journal;
  wh_findings_list findings;
  uint64_t suppressed, dropped;
  bool is_complete;       /* every heap was checked at its end */
  int64_t snapshot_at;    /* zero if there is none */
  wh_findings_list live;  /* at the last snapshot, unless those blocks are among the findings as leaks */
  const wh_use *shortage; /* after the first NULL, or at the last snapshot before it; or NULL */
  wh_findings_list holders;
  uint64_t size_to_try; /* zero if no heap would do */
} wh_report;

extern const char *const wh_kind_names[WH_KINDS];
extern const char *const wh_level_names[WH_FULL + 1];

/* ---- findings.c. These end the process if the host has no memory left. ---- */

/* Appends to `text`. */
void wh_name_kernel(const wh_journal *journal, uint64_t tag, char *text, size_t size);
void wh_describe_site(const wh_journal *journal, const wh_log *log, wh_who who, wh_origin *origin);
wh_finding *wh_append(wh_findings_list *list);

/* Joins those with the same kind and text, drops the empty ones, and puts misuse before leaks, largest first. */
void wh_group_findings(wh_findings_list *list);

/* The live blocks of a census by site, less the suppressed. `suppressions` may be NULL, here and below. */
wh_findings_list wh_live_sites(const wh_journal *journal, const wh_census *census, const wh_suppressions *suppressions);

void wh_read_report(wh_report *report, const wh_journal *journal, const wh_suppressions *suppressions);
void wh_release_report(wh_report *report);

/* A power of two, from 1 MiB up. */
uint64_t wh_size_to_try(uint64_t heap_bytes, uint64_t refused_bytes);

/* ---- suppressions.c ---- */

/* Says what is wrong, and where, and returns NULL. `name` is for those messages. */
wh_suppressions *wh_read_suppressions(const char *text, size_t length, const char *name);
wh_suppressions *wh_load_suppressions(const char *path);
wh_suppressions *wh_free_suppressions(wh_suppressions *rules); /* returns NULL */
bool wh_is_suppressed(const wh_suppressions *suppressions, const wh_finding *finding);

/* ---- print.c ---- */

void wh_print_origin(FILE *stream, const wh_origin *origin);
void wh_print_sites(FILE *stream, const wh_findings_list *sites, size_t most);
void wh_print_findings(FILE *stream, const wh_findings_list *findings, const wh_report *report);
void wh_print_summary(FILE *stream, const wh_report *reports, size_t count);

/* Nothing for a clean process that has ended. */
void wh_print_report(FILE *stream, const wh_report *report, bool is_running);

#endif
