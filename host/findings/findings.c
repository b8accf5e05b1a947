#include "findings/findings.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/text.h"

const char *const wh_kind_names[WH_KINDS] = {"leak",      "double-free",    "invalid-free",  "overflow",
                                             "underflow", "use-after-free", "out-of-memory", "stack-order"};
const char *const wh_level_names[WH_FULL + 1] = {"basic", "leaks", "full"};

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

static void append_demangled(char *text, size_t size, const char *name, size_t length) {
  char *copy = strndup(name, length);
  char *plain = copy && strncmp(copy, "_Z", 2) == 0 ? __cxa_demangle(copy, nullptr, nullptr, nullptr) : nullptr;
  size_t used = strlen(text);
  snprintf(text + used, size - used, "%s", plain ? plain : copy ? copy : "");
  free(plain);
  free(copy);
}

/* nvcc names a static kernel __nv_static_<length>_<file's id>_<name>. */
static const char *without_file_id(const char *name) {
  static const char prefix[] = "__nv_static_";
  if (strncmp(name, prefix, sizeof prefix - 1) != 0) return name;
  char *id = nullptr;
  size_t length = strtoul(name + sizeof prefix - 1, &id, 10) + 2;
  return length < strlen(id) ? id + length : name;
}

/* clang names a target region __omp_offloading_<device>_<file>_<function>_l<line>, and may add _<count>. */
static void append_kernel(char *text, size_t size, const char *name) {
  int start = 0;
  const char *line = nullptr;
  sscanf(name, "__omp_offloading_%*[0-9a-f]_%*[0-9a-f]_%n", &start);
  for (const char *at = name + start; start && (at = strstr(at, "_l")) != nullptr; at++) line = at;
  append_demangled(text, size, name + start, line ? (size_t)(line - name - start) : strlen(name));
  size_t used = strlen(text);
  if (line) snprintf(text + used, size - used, " (target region at line %lu)", strtoul(line + 2, nullptr, 10));
}

/* Kernels share a tag only if neither could be given one of its own. */
void wh_name_kernel(const wh_journal *journal, uint64_t tag, char *text, size_t size) {
  uint32_t count = __atomic_load_n(&journal->kernel_count, __ATOMIC_ACQUIRE);
  for (uint32_t n = 0; n < count && n < WH_KERNELS; n++) {
    if (journal->kernels[n].tag != tag) continue;
    size_t used = strlen(text);
    if (used) snprintf(text + used, size - used, " or ");
    append_kernel(text, size, without_file_id(journal->kernel_text + journal->kernels[n].name % WH_KERNEL_TEXT));
  }
}

void wh_describe_site(const wh_journal *journal, const wh_log *log, wh_who who, wh_origin *origin) {
  *origin = (wh_origin){.is_known = who != 0, .has_thread = who >= WH_SITES};
  origin->block = wh_block_of(who);
  origin->thread = wh_thread_of(who);
  if (who && !wh_site_of(who)) strcpy(origin->label, "(sites beyond the table's room)");
  if (!wh_site_of(who)) return;
  const wh_site_text *site = &log->sites[wh_site_of(who)];
  wh_name_kernel(journal, site->kernel, origin->kernel, sizeof origin->kernel);
  memcpy(origin->label, site->label, sizeof origin->label - 1);
  memcpy(origin->file, site->place, sizeof origin->file - 1);
  origin->line = wh_cut_line(origin->file);
}

wh_finding *wh_append(wh_findings_list *list) {
  if (!(list->count & (list->count - 1)))
    list->items = wh_or_abort(reallocarray(list->items, list->count ? 2 * list->count : 1, sizeof *list->items));
  return memset(&list->items[list->count++], 0, sizeof *list->items);
}

static int compare_origins(const wh_origin *a, const wh_origin *b) {
  int order = strcmp(a->file, b->file);
  if (!order) order = (a->line > b->line) - (a->line < b->line);
  if (!order) order = strcmp(a->kernel, b->kernel);
  return order ? order : strcmp(a->label, b->label);
}

static int by_text(const void *left, const void *right) {
  const wh_finding *a = left;
  const wh_finding *b = right;
  int order = (int)a->kind - (int)b->kind;
  if (!order) order = compare_origins(&a->allocated, &b->allocated);
  if (!order) order = compare_origins(&a->called, &b->called);
  return order || a->kind != WH_USE_AFTER_FREE ? order : compare_origins(&a->earlier_free, &b->earlier_free);
}

static int by_weight(const void *left, const void *right) {
  const wh_finding *a = left;
  const wh_finding *b = right;
  int order = (a->kind == WH_LEAK) - (b->kind == WH_LEAK);
  if (!order) order = (a->bytes < b->bytes) - (a->bytes > b->bytes);
  return order ? order : by_text(a, b);
}

void wh_group_findings(wh_findings_list *list) {
  if (!list->count) return;
  qsort(list->items, list->count, sizeof *list->items, by_text);
  size_t kept = 0;
  for (size_t n = 0; n < list->count;) {
    wh_finding sum = list->items[n];
    for (n++; n < list->count && by_text(&sum, &list->items[n]) == 0; n++) {
      sum.blocks += list->items[n].blocks;
      if (ckd_add(&sum.bytes, sum.bytes, list->items[n].bytes)) sum.bytes = INT64_MAX;
    }
    if (sum.blocks || sum.bytes) list->items[kept++] = sum;
  }
  list->count = kept;
  qsort(list->items, kept, sizeof *list->items, by_weight);
}

/* Returns whether it was suppressed. */
static bool add(wh_findings_list *list, const wh_journal *journal, const wh_tally *tally,
                const wh_suppressions *suppressions) {
  if (wh_kind_of(tally) >= WH_KINDS) return false;
  wh_finding *finding = wh_append(list);
  finding->kind = wh_kind_of(tally);
  finding->blocks = (int64_t)tally->blocks;
  /* Requests that were computed wrongly can add up to anything. */
  finding->bytes = (tally->bytes | tally->size) > INT64_MAX ? INT64_MAX : (int64_t)tally->bytes;
  finding->address = tally->address;
  finding->size = tally->size;
  finding->offset = tally->offset;
  wh_describe_site(journal, &journal->log, tally->allocated, &finding->allocated);
  wh_describe_site(journal, &journal->log, tally->called, &finding->called);
  wh_describe_site(journal, &journal->log, tally->earlier_free % WH_SITES, &finding->earlier_free);
  bool suppressed = wh_is_suppressed(suppressions, finding);
  list->count -= suppressed;
  return suppressed;
}

static uint32_t tallies_in(const wh_census *census) {
  return census->count < WH_SITES + WH_TALLIES ? census->count : WH_SITES + WH_TALLIES;
}

wh_findings_list wh_live_sites(const wh_journal *journal, const wh_census *census,
                               const wh_suppressions *suppressions) {
  wh_findings_list list = {};
  for (uint32_t n = 0; n < tallies_in(census); n++) {
    if (wh_kind_of(&census->tallies[n]) == WH_LEAK) add(&list, journal, &census->tallies[n], suppressions);
  }
  wh_group_findings(&list);
  return list;
}

static void add_census(wh_report *report, const wh_census *census, const wh_suppressions *suppressions) {
  const wh_log *log = &report->journal->log;
  report->dropped += census->dropped;
  for (uint32_t n = 0; n < tallies_in(census); n++) {
    wh_tally tally = census->tallies[n];
    uint32_t site = wh_site_of(tally.allocated);
    if (wh_kind_of(&tally) == WH_LEAK && census != &report->journal->earlier) {
      if (log->freed_at_end[site].blocks >= tally.blocks) continue;
      tally.blocks -= log->freed_at_end[site].blocks;
      tally.bytes -= log->freed_at_end[site].bytes;
    }
    report->suppressed += add(&report->findings, report->journal, &tally, suppressions);
  }
}

uint64_t wh_size_to_try(uint64_t heap_bytes, uint64_t refused_bytes) {
  uint64_t size = 1 << 20;
  uint64_t needed = heap_bytes + (refused_bytes < WH_LARGEST_HEAP ? refused_bytes : WH_LARGEST_HEAP);
  while (size < needed + needed / 4 && size < WH_LARGEST_HEAP) size *= 2;
  return size;
}

static void explain_shortage(wh_report *report) {
  const wh_journal *journal = report->journal;
  uint64_t refused = 0;
  uint64_t most = 0;
  for (size_t n = 0; n < report->findings.count; n++) {
    const wh_finding *finding = &report->findings.items[n];
    if (finding->kind != WH_OUT_OF_MEMORY || finding->size > WH_LARGEST_HEAP) continue;
    if (most < finding->size) most = finding->size;
    refused += (uint64_t)finding->bytes < WH_LARGEST_HEAP
                   ? (uint64_t)finding->bytes + (uint64_t)finding->blocks * WH_GRANULE
                   : WH_LARGEST_HEAP;
  }
  const wh_census *census = journal->shortage.taken_at ? &journal->shortage : wh_last_census(journal);
  uint64_t heap_bytes = census->taken_at ? census->use.heap_bytes : journal->heap_bytes;
  /* A long run may have been refused the same memory again and again. */
  if (most < 4 * heap_bytes) most = 4 * heap_bytes;
  if (most < census->use.refused_bytes) most = census->use.refused_bytes;
  if (refused) report->size_to_try = wh_size_to_try(heap_bytes, refused < most ? refused : most);
  if (!census->taken_at) return;
  report->shortage = &census->use;
  report->holders = wh_live_sites(journal, census, nullptr);
}

void wh_read_report(wh_report *report, const wh_journal *journal, const wh_suppressions *suppressions) {
  const wh_census *last = wh_last_census(journal);
  *report = (wh_report){
      .journal = journal, .is_complete = last->is_final && !journal->missed_an_end, .snapshot_at = last->taken_at};
  for (int n = 0; n < WH_TALLIES; n++) {
    const wh_tally *tally = &journal->log.tallies[n];
    if (__atomic_load_n(&tally->key, __ATOMIC_ACQUIRE))
      report->suppressed += add(&report->findings, journal, tally, suppressions);
  }
  for (int kind = 0; kind < WH_KINDS; kind++) report->dropped += journal->log.dropped[kind];
  add_census(report, &journal->earlier, suppressions);
  if (last->is_final) {
    add_census(report, last, suppressions);
  } else {
    report->live = wh_live_sites(journal, last, suppressions);
  }
  wh_group_findings(&report->findings);
  explain_shortage(report);
}

void wh_release_report(wh_report *report) {
  free(report->findings.items);
  free(report->live.items);
  free(report->holders.items);
}
