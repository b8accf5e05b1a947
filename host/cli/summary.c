#include "cli/summary.h"

#include <stdlib.h>
#include <string.h>

#include "findings/findings.h"
#include "runtime/text.h"

wh_name wh_printable(const char *text) {
  wh_name name;
  wh_clean_text(name.text, sizeof name.text, text, true);
  return name;
}

static int larger_first(uint64_t a, uint64_t b) { return (a < b) - (a > b); }

static int by_weight(const void *left, const void *right, void *profile) {
  static const wh_counter counters[] = {WH_PEAK_SIZE, WH_ALLOCATED_SIZE, WH_FAILURE_NUMBER, WH_REACHED};
  const wh_entry *a = *(wh_entry *const *)left;
  const wh_entry *b = *(wh_entry *const *)right;
  int order = 0;
  for (size_t n = 0; !order && n < sizeof counters / sizeof *counters; n++)
    order = larger_first(wh_counter_of(profile, a, counters[n]), wh_counter_of(profile, b, counters[n]));
  return order ? order : wh_compare_identities(&a->is, &b->is);
}

/* `entry` is in a sorted list, where one without a label is the first on its line. */
static bool stands_in(const wh_profile *profile, wh_entry *const *entry) {
  if (*(*entry)->is.label || wh_counter_of(profile, *entry, WH_REACHED)) return false;
  for (wh_entry *const *other = entry + 1; *other && wh_share_a_line(&(*other)->is, &(*entry)->is); other++) {
    if (wh_counter_of(profile, *other, WH_REACHED)) return true;
  }
  return false;
}

/* Random sizes churn at 70% fill without a NULL, and metadata takes 2%. The result has at most four binary digits. */
static uint64_t needed_size(const uint64_t *totals) {
  uint64_t room = totals[WH_ROOM_SIZE] < WH_LARGEST_HEAP ? totals[WH_ROOM_SIZE] : WH_LARGEST_HEAP;
  uint64_t unit = 1 << 20;
  while (16 * unit < room + room / 2) unit *= 2;
  uint64_t size = (room + room / 2) / unit * unit + unit;
  uint64_t heap_size = totals[WH_HEAP_SIZE] < WH_LARGEST_HEAP ? totals[WH_HEAP_SIZE] : WH_LARGEST_HEAP;
  uint64_t to_try = totals[WH_REFUSED_SIZE] ? wh_size_to_try(heap_size, totals[WH_REFUSED_SIZE]) : 0;
  return size > to_try ? size : to_try;
}

static wh_entries list_kind(const wh_profile *profile, wh_entry **sorted, uint32_t kind) {
  wh_entries list = {wh_or_abort(calloc(profile->entry_number + 1, sizeof(wh_entry *))), 0};
  for (wh_entry **entry = sorted; *entry; entry++) {
    if ((*entry)->is.kind == kind && !stands_in(profile, entry)) list.items[list.number++] = *entry;
  }
  qsort_r((void *)list.items, list.number, sizeof(wh_entry *), by_weight, (void *)profile);
  return list;
}

wh_summary wh_summarise(const wh_profile *profile) {
  wh_summary summary = {.profile = profile, .has_counts = profile->mode == WH_COUNTS};
  wh_entry **sorted = wh_sorted_entries(profile);
  for (uint32_t kind = 0; kind < WH_ENTRY_KIND_NUMBER; kind++) summary.of_kind[kind] = list_kind(profile, sorted, kind);
  free((void *)sorted);
  for (wh_entry **site = summary.of_kind[WH_ALLOCATION_SITE].items; *site; site++) {
    for (wh_counter n = 0; n < WH_COUNTER_NUMBER; n++)
      summary.sums[n] = wh_capped_sum(summary.sums[n], wh_counter_of(profile, *site, n));
  }
  if (summary.has_counts) summary.needed_size = needed_size(profile->totals);
  return summary;
}

void wh_release_summary(wh_summary *summary) {
  for (int kind = 0; kind < WH_ENTRY_KIND_NUMBER; kind++) free((void *)summary->of_kind[kind].items);
}

static int by_growth(const void *left, const void *right) {
  static const wh_counter counters[] = {WH_PEAK_SIZE, WH_LIVE_SIZE, WH_ALLOCATED_SIZE, WH_FAILURE_NUMBER, WH_REACHED};
  const wh_change *a = left;
  const wh_change *b = right;
  for (size_t n = 0; n < sizeof counters / sizeof *counters; n++) {
    __int128_t first = (__int128_t)a->after[counters[n]] - a->before[counters[n]];
    __int128_t second = (__int128_t)b->after[counters[n]] - b->before[counters[n]];
    if (first != second) return first > second ? -1 : 1;
  }
  return wh_compare_identities(a->is, b->is);
}

static void read_counters(uint64_t *counters, const wh_profile *profile, const wh_identity *site) {
  const wh_entry *entry = wh_find_entry(profile, site);
  for (wh_counter n = 0; n < WH_FIRST_BIN; n++) counters[n] = entry ? wh_counter_of(profile, entry, n) : 0;
}

wh_change *wh_compare_summaries(const wh_summary *before, const wh_summary *after, size_t *number) {
  const wh_summary *both[] = {after, before};
  wh_change *changes =
      wh_or_abort(calloc(before->profile->entry_number + after->profile->entry_number + 1, sizeof *changes));
  *number = 0;
  for (int which = 0; which < 2; which++) {
    for (wh_entry **site = both[which]->of_kind[WH_ALLOCATION_SITE].items; *site; site++) {
      if (which && wh_find_entry(after->profile, &(*site)->is)) continue;
      wh_change *change = &changes[*number];
      change->is = &(*site)->is;
      read_counters(change->before, before->profile, change->is);
      read_counters(change->after, after->profile, change->is);
      *number += memcmp(change->before, change->after, sizeof change->after) != 0;
    }
  }
  qsort(changes, *number, sizeof *changes, by_growth);
  return changes;
}
