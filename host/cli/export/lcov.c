/* An lcov tracefile, as geninfo(1) defines it. A line counts its sites' calls, and each of them is a branch. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/summary.h"
#include "runtime/text.h"

static int by_line(const void *left, const void *right) {
  const wh_identity *a = &(*(wh_entry *const *)left)->is;
  const wh_identity *b = &(*(wh_entry *const *)right)->is;
  int order = strcmp(a->file, b->file);
  if (!order) order = (a->line > b->line) - (a->line < b->line);
  return order ? order : wh_compare_identities(a, b);
}

static uint64_t calls_of(const wh_summary *summary, const wh_entry *site) {
  uint64_t calls =
      wh_capped_sum(wh_count(summary, site, WH_ALLOCATION_NUMBER), wh_count(summary, site, WH_FAILURE_NUMBER));
  return calls ? calls : wh_count(summary, site, WH_REACHED);
}

/* Writes the file of the first site, and returns the first of the next. */
static wh_entry **write_file(FILE *stream, const wh_summary *summary, wh_entry **site) {
  const char *file = (*site)->is.file;
  size_t lines = 0;
  size_t lines_hit = 0;
  fprintf(stream, "TN:\nSF:%s\n", wh_printable(file).text);
  while (*site && strcmp((*site)->is.file, file) == 0) {
    uint32_t line = (*site)->is.line;
    uint64_t calls = 0;
    for (unsigned branch = 0; *site && (*site)->is.line == line && strcmp((*site)->is.file, file) == 0; site++) {
      fprintf(stream, "BRDA:%" PRIu32 ",0,%u,%" PRIu64 "\n", line, branch++, calls_of(summary, *site));
      calls = wh_capped_sum(calls, calls_of(summary, *site));
    }
    fprintf(stream, "DA:%" PRIu32 ",%" PRIu64 "\n", line, calls);
    lines++;
    lines_hit += calls != 0;
  }
  fprintf(stream, "LF:%zu\nLH:%zu\nend_of_record\n", lines, lines_hit);
  return site;
}

bool wh_export_lcov(FILE *stream, const wh_summary *summary) {
  wh_entry **sites = wh_or_abort(calloc(summary->profile->entry_number + 1, sizeof(wh_entry *)));
  size_t number = 0;
  for (int kind = 0; kind < WH_KERNEL; kind++) {
    for (wh_entry **site = summary->of_kind[kind].items; *site; site++) {
      if (*(*site)->is.file && (*site)->is.line) sites[number++] = *site;
    }
  }
  if (!number) wh_say("no site of this profile has a file and a line, so the tracefile is empty.");
  qsort((void *)sites, number, sizeof(wh_entry *), by_line);
  for (wh_entry **site = sites; *site;) site = write_file(stream, summary, site);
  free((void *)sites);
  return !ferror(stream);
}
