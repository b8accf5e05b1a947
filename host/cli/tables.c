/* Profiles as text. */
#include <inttypes.h>
#include <string.h>

#include "cli/summary.h"
#include "runtime/text.h"

static void print_site(FILE *stream, const wh_identity *site) {
  if (site->kind == WH_FREE_SITE) fputs("free ", stream);
  if (*site->label) fprintf(stream, "\"%s\" ", wh_printable(site->label).text);
  if (*site->file)
    fprintf(stream, "at %s:%" PRIu32 "%s", wh_printable(site->file).text, site->line, *site->function ? " " : "");
  if (*site->function || !*site->file)
    fprintf(stream, "in %s", *site->function ? wh_printable(site->function).text : "an unknown kernel");
  fputc('\n', stream);
}

static void print_rest(FILE *stream, size_t number, size_t top) {
  if (number > top) fprintf(stream, "  and %zu more; --top 0 shows all\n", number - top);
}

static void print_heap(FILE *stream, const wh_summary *summary) {
  const uint64_t *totals = summary->profile->totals;
  const uint64_t *sums = summary->sums;
  fprintf(stream, "\nHeap          %s, of which %s was live at the peak and %s at the end\n",
          wh_bytes_text(totals[WH_HEAP_SIZE]).text, wh_bytes_text(totals[WH_HEAP_PEAK_SIZE]).text,
          wh_bytes_text(sums[WH_LIVE_SIZE]).text);
  fprintf(stream, "Size needed   WARPHEAP_OPTIONS=heap_size=%s%s\n", wh_option_text(summary->needed_size).text,
          totals[WH_REFUSED_SIZE] ? ", or more: the heap ran out, so profile again at that size" : "");
  fprintf(stream, "Calls         %" PRIu64 " allocations of %s, %" PRIu64 " frees, %" PRIu64 " NULLs\n",
          sums[WH_ALLOCATION_NUMBER], wh_bytes_text(sums[WH_ALLOCATED_SIZE]).text, sums[WH_FREE_NUMBER],
          sums[WH_FAILURE_NUMBER]);
  if (totals[WH_LARGE_NUMBER]) {
    fprintf(stream, "Large blocks  %" PRIu64 " of %s; fragmentation, the rest of their last pages, is %s or %.1f%%\n",
            totals[WH_LARGE_NUMBER], wh_bytes_text(totals[WH_LARGE_SIZE]).text,
            wh_bytes_text(totals[WH_LARGE_SLACK_SIZE]).text,
            100 * (double)totals[WH_LARGE_SLACK_SIZE] /
                ((double)totals[WH_LARGE_SIZE] + (double)totals[WH_LARGE_SLACK_SIZE]));
  } else {
    fputs("Large blocks  none, so no fragmentation of theirs\n", stream);
  }
  fprintf(stream, "Slot chains   %s %" PRIu64 "\n",
          totals[WH_CHAIN_DEPTH] ? "the deepest had a depth of" : "none: depth", totals[WH_CHAIN_DEPTH]);
}

static void print_top(FILE *stream, const wh_summary *summary, wh_entry_kind kind, size_t top) {
  const wh_entries *list = &summary->of_kind[kind];
  bool are_sites = kind == WH_ALLOCATION_SITE;
  size_t used = 0;
  for (wh_entry **item = list->items; *item; item++) {
    const wh_entry *entry = *item;
    if (!wh_count(summary, entry, WH_ALLOCATION_NUMBER) && !wh_count(summary, entry, WH_FAILURE_NUMBER)) continue;
    if (!used) fprintf(stream, are_sites ? "\nTop sites\n%12s%12s%13s" : "\nTop kernels\n", "peak", "live", "freed");
    if (!used) fprintf(stream, "%13s%12s%9s\n", "allocations", "bytes", "NULLs");
    if (++used > top) continue;
    if (are_sites) {
      fprintf(stream, "%12s%12s %12" PRIu64, wh_bytes_text(wh_count(summary, entry, WH_PEAK_SIZE)).text,
              wh_bytes_text(wh_count(summary, entry, WH_LIVE_SIZE)).text, wh_count(summary, entry, WH_FREE_NUMBER));
    }
    fprintf(stream, " %12" PRIu64 "%12s %8" PRIu64 "  ", wh_count(summary, entry, WH_ALLOCATION_NUMBER),
            wh_bytes_text(wh_count(summary, entry, WH_ALLOCATED_SIZE)).text,
            wh_count(summary, entry, WH_FAILURE_NUMBER));
    print_site(stream, &entry->is);
  }
  print_rest(stream, used, top);
}

static void print_coverage(FILE *stream, const wh_summary *summary, size_t top) {
  size_t missed[WH_KERNEL] = {};
  for (int kind = 0; kind < WH_KERNEL; kind++) {
    for (wh_entry **site = summary->of_kind[kind].items; *site; site++)
      missed[kind] += !wh_count(summary, *site, WH_REACHED);
  }
  const wh_entries *sites = summary->of_kind;
  fprintf(stream, "\nReached %zu of %zu allocation sites, and %zu of %zu SafeFree sites.%s\n",
          sites[0].number - missed[0], sites[0].number, sites[1].number - missed[1], sites[1].number,
          missed[0] || missed[1] ? " Never reached:" : "");
  size_t listed = 0;
  for (int kind = 0; kind < WH_KERNEL; kind++) {
    for (wh_entry **site = sites[kind].items; *site; site++) {
      if (wh_count(summary, *site, WH_REACHED) || ++listed > top) continue;
      fputs("  ", stream);
      print_site(stream, &(*site)->is);
    }
  }
  print_rest(stream, listed, top);
}

bool wh_print_profile(FILE *stream, const wh_summary *summary, size_t top) {
  const uint64_t *totals = summary->profile->totals;
  fprintf(stream, "Mode %s; %" PRIu64 " process%s", wh_mode_names[summary->profile->mode], totals[WH_RUN_NUMBER],
          totals[WH_RUN_NUMBER] == 1 ? "" : "es");
  if (summary->has_counts)
    fprintf(stream, "; %s%" PRIu64 " launch%s", totals[WH_RUN_NUMBER] == 1 ? "" : "up to ", totals[WH_LAUNCH_NUMBER],
            totals[WH_LAUNCH_NUMBER] == 1 ? "" : "es");
  fputs(".\n", stream);
  if (totals[WH_UNFINISHED_NUMBER])
    fprintf(stream,
            "%" PRIu64 " of them could not be read at the end, as after a fault, and so count only up to a snapshot.\n",
            totals[WH_UNFINISHED_NUMBER]);
  if (summary->has_counts) {
    print_heap(stream, summary);
    print_top(stream, summary, WH_ALLOCATION_SITE, top);
    print_top(stream, summary, WH_KERNEL, top);
  }
  print_coverage(stream, summary, top);
  return !ferror(stream);
}

static void print_growth(FILE *stream, const wh_change *change, wh_counter counter, bool is_size) {
  uint64_t before = change->before[counter];
  uint64_t after = change->after[counter];
  uint64_t step = after > before ? after - before : before - after;
  wh_text amount = wh_bytes_text(step);
  if (!is_size || !step) snprintf(amount.text, sizeof amount.text, "%" PRIu64, step);
  fprintf(stream, "%*s%s%s", 13 - (int)strlen(amount.text), "", after > before ? "+" : step ? "-" : " ", amount.text);
}

bool wh_print_changes(FILE *stream, const wh_change *changes, size_t number, bool has_counts, size_t top) {
  if (!number) fputs("No allocation site differs.\n", stream);
  if (number && has_counts)
    fprintf(stream, "%14s%14s%14s%14s%14s%14s\n", "peak", "live", "allocated", "allocations", "freed", "NULLs");
  for (const wh_change *change = changes; change < changes + (number < top ? number : top); change++) {
    if (has_counts) {
      print_growth(stream, change, WH_PEAK_SIZE, true);
      print_growth(stream, change, WH_LIVE_SIZE, true);
      print_growth(stream, change, WH_ALLOCATED_SIZE, true);
      print_growth(stream, change, WH_ALLOCATION_NUMBER, false);
      print_growth(stream, change, WH_FREE_NUMBER, false);
      print_growth(stream, change, WH_FAILURE_NUMBER, false);
    }
    bool is_reached = change->after[WH_REACHED];
    fputs(is_reached == (change->before[WH_REACHED] != 0) ? "  "
          : is_reached                                    ? "  newly reached: "
                                                          : "  no longer reached: ",
          stream);
    print_site(stream, change->is);
  }
  print_rest(stream, number, top);
  return !ferror(stream);
}
