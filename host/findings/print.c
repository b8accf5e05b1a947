/* Reports for people. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "findings/findings.h"
#include "runtime/text.h"

enum { MOST_FINDINGS = 40, MOST_HOLDERS = 5, MOST_LIVE_SITES = 10 };

#define RED "\033[1;31m"
#define BLUE "\033[1;34m"
#define BOLD "\033[1m"
#define PLAIN "\033[0m"

static const char *paint(FILE *stream, const char *code) {
  const char *off = getenv("NO_COLOR");
  const char *terminal = getenv("TERM");
  return isatty(fileno(stream)) && !(off && *off) && !(terminal && strcmp(terminal, "dumb") == 0) ? code : "";
}

static const char *plural(int64_t count) { return count == 1 || count == -1 ? "" : "s"; }

static void print_text(FILE *stream, const char *before, const char *text, const char *after) {
  char clean[sizeof((wh_origin *)0)->kernel];
  wh_clean_text(clean, sizeof clean, text, true);
  fprintf(stream, "%s%s%s", before, clean, after);
}

void wh_print_origin(FILE *stream, const wh_origin *origin) {
  if (*origin->label) print_text(stream, "\"", origin->label, "\" ");
  if (*origin->file) {
    print_text(stream, "at ", origin->file, "");
    fprintf(stream, ":%u ", origin->line);
  }
  print_text(stream, "in ", *origin->kernel ? origin->kernel : "an unknown kernel", "");
  if (!origin->has_thread) return;
  fprintf(stream, ", block %" PRIu32 "%s, thread %" PRIu32, origin->block,
          origin->block == WH_LAST_BLOCK ? " or later" : "", origin->thread);
}

static void print_call(FILE *stream, const char *role, const wh_origin *origin) {
  if (!origin->is_known) return;
  fprintf(stream, "    %s ", role);
  wh_print_origin(stream, origin);
  fputc('\n', stream);
}

static void print_amount(FILE *stream, int64_t bytes, int64_t count, const char *unit) {
  fprintf(stream, "%" PRId64 " byte%s in %" PRId64 " %s%s", bytes, plural(bytes), count, unit, plural(count));
}

void wh_print_sites(FILE *stream, const wh_findings_list *sites, size_t most) {
  for (size_t n = 0; n < sites->count && n < most; n++) {
    wh_origin origin = sites->items[n].allocated;
    origin.has_thread = false;
    fputs("      ", stream);
    print_amount(stream, sites->items[n].bytes, sites->items[n].blocks, "block");
    fputs(": ", stream);
    wh_print_origin(stream, &origin);
    fputc('\n', stream);
  }
  if (sites->count > most) fprintf(stream, "      and %zu smaller\n", sites->count - most);
}

static void print_shortage(FILE *stream, const wh_report *report) {
  const wh_use *use = report->shortage;
  if (use) {
    fprintf(stream, "    %s, the heap of %s had %s live, %s cached and %s fragmented.\n",
            use == &report->journal->shortage.use ? "After that kernel" : "At the last snapshot before it",
            wh_bytes_text(use->heap_bytes).text, wh_bytes_text(use->live_bytes).text,
            wh_bytes_text(use->cached_bytes).text, wh_bytes_text(use->fragmented_bytes).text);
  } else {
    fprintf(stream, "    The heap of %s could not be read any more.\n",
            wh_bytes_text(report->journal->heap_bytes).text);
  }
  if (report->holders.count) fputs("    The sites that held most:\n", stream);
  wh_print_sites(stream, &report->holders, MOST_HOLDERS);
  if (report->size_to_try) {
    fprintf(stream, "    If that is no leak, try WARPHEAP_OPTIONS=heap_size=%s.\n",
            wh_option_text(report->size_to_try).text);
  } else {
    fputs("    No heap can be that large: check how the size was computed.\n", stream);
  }
}

static void print_detail(FILE *stream, const wh_finding *f) {
  const char *one = f->blocks > 1 ? "In one of them, " : "";
  if (f->kind == WH_OUT_OF_MEMORY) {
    fprintf(stream, "    A request for %" PRIu64 " bytes returned NULL.\n", f->size);
  } else if (f->kind == WH_OVERFLOW || f->kind == WH_UNDERFLOW || f->kind == WH_USE_AFTER_FREE) {
    fprintf(stream, "    %s%syte %" PRId64 " of the %" PRIu64 "-byte block at 0x%" PRIx64 " was written.\n", one,
            *one ? "b" : "B", f->offset, f->size, f->address);
  } else if (f->kind == WH_INVALID_FREE && f->allocated.is_known) {
    fprintf(stream, "    The pointer was %" PRId64 " bytes into the %" PRIu64 "-byte block at 0x%" PRIx64 ".\n",
            f->offset, f->size, f->address);
  } else if (f->kind == WH_INVALID_FREE) {
    fprintf(stream, "    0x%" PRIx64 " is not the start of a block of this heap.\n", f->address);
  } else if (f->kind == WH_STACK_ORDER) {
    fprintf(stream, "    0x%" PRIx64 " is not the thread's last frame, with that size.\n", f->address);
  }
}

void wh_print_findings(FILE *stream, const wh_findings_list *findings, const wh_report *report) {
  static const char *const titles[WH_KINDS] = {"Leak",      "Double free",    "Invalid free",  "Overflow",
                                               "Underflow", "Use after free", "Out of memory", "Pop out of order"};
  for (size_t n = 0; n < findings->count && n < MOST_FINDINGS; n++) {
    const wh_finding *f = &findings->items[n];
    bool counts_calls = f->kind == WH_DOUBLE_FREE || f->kind == WH_INVALID_FREE || f->kind >= WH_OUT_OF_MEMORY;
    fprintf(stream, "\n%s%s: ", paint(stream, f->kind == WH_LEAK ? BLUE : RED), titles[f->kind]);
    if (f->bytes || f->allocated.is_known) {
      print_amount(stream, f->bytes, f->blocks, counts_calls ? "call" : "block");
    } else {
      fprintf(stream, "%" PRId64 " call%s", f->blocks, plural(f->blocks));
    }
    fprintf(stream, "%s\n", paint(stream, PLAIN));
    print_call(stream, "allocated by", &f->allocated);
    if (f->kind == WH_DOUBLE_FREE || f->kind == WH_USE_AFTER_FREE) print_call(stream, "freed by", &f->earlier_free);
    print_call(stream,
               f->kind == WH_DOUBLE_FREE ? "freed again by"
               : counts_calls            ? "called by"
                                         : "found by",
               &f->called);
    print_detail(stream, f);
    if (f->kind != WH_OUT_OF_MEMORY || !report) continue;
    print_shortage(stream, report);
    report = nullptr;
  }
  if (findings->count > MOST_FINDINGS)
    fprintf(stream, "\nAnd %zu smaller findings.\n", findings->count - MOST_FINDINGS);
}

static void print_snapshot(FILE *stream, const wh_report *report, bool is_running) {
  if (!is_running)
    fputs("\nA heap could not be checked at its end: a kernel faulted, or the process did not exit normally.\n",
          stream);
  if (!report->snapshot_at || wh_last_census(report->journal)->is_final) return;
  const wh_use *use = &wh_last_census(report->journal)->use;
  fprintf(stream, "%sAt the last snapshot, %" PRId64 " s ago, %s of %s were live.\n", is_running ? "\n" : "",
          (int64_t)time(nullptr) - report->snapshot_at, wh_bytes_text(use->live_bytes).text,
          wh_bytes_text(use->heap_bytes).text);
  wh_print_sites(stream, &report->live, MOST_LIVE_SITES);
}

void wh_print_report(FILE *stream, const wh_report *report, bool is_running) {
  const wh_journal *journal = report->journal;
  bool misses_leaks = !report->is_complete && journal->level != WH_BASIC;
  if (!report->findings.count && !report->dropped && !misses_leaks && !is_running) return;
  fprintf(stream, "\n%s==%" PRId32 "== warpheap: ", paint(stream, BOLD), journal->pid);
  print_text(stream, "", journal->program, "");
  fprintf(stream, ", device %" PRId32 ", level %s%s\n", journal->device, wh_level_names[journal->level],
          paint(stream, PLAIN));
  wh_print_findings(stream, &report->findings, report);
  if (report->dropped)
    fprintf(stream, "\n%" PRIu64 " more were dropped, because the table of findings was full.\n", report->dropped);
  if (misses_leaks || is_running) print_snapshot(stream, report, is_running);
}

void wh_print_summary(FILE *stream, const wh_report *reports, size_t count) {
  int64_t blocks[WH_KINDS] = {};
  int64_t leaked = 0;
  uint64_t suppressed = 0;
  uint64_t dropped = 0;
  size_t findings = 0;
  for (const wh_report *report = reports; report < reports + count; report++) {
    suppressed += report->suppressed;
    dropped += report->dropped;
    findings += report->findings.count;
    for (size_t n = 0; n < report->findings.count; n++) {
      const wh_finding *finding = &report->findings.items[n];
      blocks[finding->kind] += finding->blocks;
      if (finding->kind == WH_LEAK) leaked += finding->bytes;
    }
  }
  if (!findings && !dropped) return;
  fprintf(stream, "\n%sSUMMARY: warpheap:", paint(stream, BOLD));
  const char *separator = " ";
  for (int kind = WH_LEAK + 1; kind < WH_KINDS; kind++) {
    if (!blocks[kind]) continue;
    fprintf(stream, "%s%" PRId64 " %s", separator, blocks[kind], wh_kind_names[kind]);
    separator = ", ";
  }
  if (blocks[WH_LEAK]) {
    fprintf(stream, "%s%" PRId64 " byte%s leaked in %" PRId64 " block%s", separator, leaked, plural(leaked),
            blocks[WH_LEAK], plural(blocks[WH_LEAK]));
    separator = ", ";
  }
  if (dropped) fprintf(stream, "%s%" PRIu64 " dropped", separator, dropped);
  if (suppressed) fprintf(stream, " (%" PRIu64 " suppressed)", suppressed);
  fprintf(stream, ".%s\n", paint(stream, PLAIN));
}
