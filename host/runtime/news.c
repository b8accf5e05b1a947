/* The findings that a test has not been told of yet. */
#include <stdlib.h>
#include <string.h>

#include "runtime/state.h"
#include "runtime/text.h"

/* What has been taken, as negative amounts. */
static wh_findings_list taken;

static wh_findings_list untaken(const wh_journal *journal) {
  wh_report report;
  wh_findings_list list = {};
  wh_read_report(&report, journal, wh_the_suppressions);
  for (size_t n = 0; n < report.findings.count; n++) *wh_append(&list) = report.findings.items[n];
  for (size_t n = 0; n < taken.count; n++) *wh_append(&list) = taken.items[n];
  wh_release_report(&report);
  wh_group_findings(&list);
  return list;
}

int wh_runtime_kind_named(const char *name) {
  for (int kind = 0; kind < WH_KINDS; kind++) {
    if (strcmp(name, wh_kind_names[kind]) == 0) return kind;
  }
  wh_say("there is no finding of the kind '%s'. The kinds are:", name);
  for (int kind = 0; kind < WH_KINDS; kind++) fprintf(stderr, "  %s\n", wh_kind_names[kind]);
  return -1;
}

int64_t wh_runtime_take_findings(wh_module *module, unsigned kinds, bool prints) {
  wh_call call;
  if (wh_enter_idle_heap(&call, module) != WH_OK) return -1;
  /* Only a last look checks the guards of live blocks, and the quarantine. The next launch takes that back. */
  bool has_looked = wh_census_of(&call, WH_AT_EXIT);
  wh_findings_list list = untaken(call.device->watch.journal);
  int64_t blocks = 0;
  size_t chosen = 0;
  for (size_t n = 0; n < list.count; n++) {
    wh_finding finding = list.items[n];
    /* Damage to a live block becomes another finding when the block is freed. */
    bool has_gone = finding.blocks < 0;
    if (finding.kind == WH_LEAK || (!has_gone && !(kinds >> finding.kind & 1))) continue;
    if (!has_gone) {
      blocks += finding.blocks;
      list.items[chosen++] = finding;
    }
    finding.blocks = -finding.blocks;
    finding.bytes = -finding.bytes;
    *wh_append(&taken) = finding;
  }
  list.count = chosen;
  if (prints && chosen) wh_print_findings(stderr, &list, nullptr);
  free(list.items);
  wh_group_findings(&taken);
  pthread_mutex_unlock(&wh_lock);
  return has_looked ? blocks : -1;
}
